// The browser template. With CORDON_TEST_SCREENSHOTS, that directory gets a picture of the desktop.
import assert from 'node:assert/strict';
import { execFile, execFileSync } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import { promisify } from 'node:util';
import { serve } from '../api/support.mjs';
import { launchChromium } from '../support/chromium.mjs';
import { connect } from '../support/mcp.mjs';
import { eventually, scenarios } from '../support/scenarios.mjs';
import { startSite } from './site.mjs';

process.env.PATH = `${fs.realpathSync(`${import.meta.dirname}/../../node_modules/.bin`)}:${process.env.PATH}`;
const requests = await startSite();
const BROWSER = ['--template', 'browser', '--allow-host', 'site.test'];

// The site runs in this process, so no command may block it.
const run = async (...words) => (await promisify(execFile)('cordon', words)).stdout;
const json = async (command, ...words) => JSON.parse(await run(command, '--json', ...words));
const requested = (path) => requests.filter(({ url }) => url.pathname === path);

/** Asks Chromium's debugger, from inside. */
const devtools = (name, path, method = 'GET') =>
  run('exec', name, 'curl', '-sSf', '-X', method, `http://127.0.0.1:6669/json/${path}`);
const visit = (name, path) => devtools(name, `new?${encodeURIComponent(`http://site.test${path}`)}`, 'PUT');
const tabs = async (name) => JSON.parse(await devtools(name, 'list')).filter(({ type }) => type === 'page');

/** What the site sees of the browser that `action` sends to /whoami. */
async function seen(action) {
  requests.length = 0;
  await action();
  await eventually(() => requested('/traits').length > 0);
  const { url, headers } = requested('/traits').at(-1);
  const cookies = headers.cookie?.split('; ').sort();
  return { ...JSON.parse(url.searchParams.get('is')), cookies, sent: [headers['accept-language'], headers['user-agent']] };
}

/** Signals the process inside whose command line matches. */
const send = (signal, name, pattern) =>
  run('exec', name, 'sh', '-c', 'for p in /proc/[0-9]*; do tr "\\0" " " <$p/cmdline | grep -qE "$0" && exec kill -$1 ${p#/proc/}; done', pattern, signal);
const crash = (name, pattern) => send('KILL', name, pattern);
const SERVICE = '^python3 .*service.py';
const MAIN_CHROMIUM = '^/usr/lib/chromium/chromium --no-sandbox';
const isUp = (name) => tabs(name).then((list) => list.length > 0, () => false);
const reference = (snapshot, label) => new RegExp(`"${label}".*\\[ref=(\\w+)\\]`).exec(snapshot)[1];

await scenarios({
  async a_login_survives_destroy_through_minio() {
    const profile = (key) => [...BROWSER, '--state', `profile=s3://bucket/${key}.tar.gz`];
    const settings = ['LANGUAGE=zh_cn', 'TIME_ZONE=asia/shanghai', 'SCREEN=1366 X 768'].map((each) => `--env=BROWSER_${each}`);
    await run('start', 'first', ...profile('ada'), ...settings);
    const first = await seen(() => visit('first', '/enter?user=ada'));
    assert.deepEqual(
      [first.cookies, first.languages, first.locale, first.zone, first.screen, first.driven, first.sent],
      [['lasting=ada', 'session=ada'], ['zh-CN', 'zh'], 'zh-CN', 'Asia/Shanghai', '1366x768', false, ['zh-CN,zh;q=0.9', first.agent]],
    );

    // The tab comes back after a save, whose copy holds the login of a moment ago.
    assert.deepEqual(await seen(() => run('save', 'first')), first);
    execFileSync('rclone', ['-q', 'copyto', 'minio:bucket/ada.tar.gz', 'minio:bucket/saved.tar.gz']);
    const last = await seen(() => visit('first', '/enter?user=eve'));
    await run('destroy', '--force', 'first');
    execFileSync('rclone', ['-q', 'copyto', 'minio:bucket/ada.tar.gz', 'ada.tar.gz']);
    assert.doesNotMatch(execFileSync('tar', ['-tf', 'ada.tar.gz']).toString(), /cache|Singleton/i);
    assert(!execFileSync('zcat', ['ada.tar.gz'], { maxBuffer: Infinity }).includes('only a cache holds this'));

    // Another machine has other directories, another language and another zone.
    for (const kind of ['STATE', 'CACHE']) process.env[`XDG_${kind}_HOME`] = `${process.env.HOME}/other/${kind}`;
    Object.assign(process.env, { LANG: 'fr_FR.UTF-8', TZ: 'America/Lima' });
    for (const [key, expected] of [['ada', last], ['saved', first]]) {
      assert.deepEqual(await seen(() => run('start', key, ...profile(key), '--env=BROWSER_SCREEN=800x600')), expected);
      assert.match(await run('logs', key), /keeps its screen 1366x768/);
      await run('destroy', '--force', key);
    }
    assert.deepEqual(last.cookies, ['lasting=eve', 'session=eve']);
  },

  async the_mcp_tools_drive_it_behind_the_allow_list() {
    process.env.KEY = 'a-key-for-the-site';
    const { client, ok, fails } = await connect([...BROWSER, '--name', 'lab', '--outputs', '../out', '--secret', 'KEY@site.test']);
    const names = (await client.listTools()).tools.map(({ name }) => name);
    const documented = fs.readFileSync(`${import.meta.dirname}/../../docs/browser.md`, 'utf8').match(/browser_\w+/g);
    assert.deepEqual(['exec', ...documented].filter((name) => !names.includes(name)), []);
    assert.deepEqual(await json('ps', '--all'), []);

    await ok('browser_navigate', { url: 'https://site.test/login' });
    const snapshot = await ok('browser_snapshot', {});
    const evaluate = async (code) => JSON.parse(/### Result\n(.*)/.exec(await ok('browser_evaluate', { function: code }))[1]);
    assert.match(await ok('browser_click', { target: reference(snapshot, 'Report') }), /Downloaded \/cordon\/outputs\/报告.csv/);
    assert.match(await ok('browser_navigate', { url: 'https://site.test/report' }), /Downloaded .*报告 \(1\).csv/);
    assert.equal(fs.readFileSync('../out/报告.csv', 'utf8'), 'a,b\n');
    assert.deepEqual(fs.readdirSync('../out').sort(), ['报告 (1).csv', '报告.csv']);
    await ok('browser_mouse_wheel', { deltaX: 0, deltaY: 300 });
    await eventually(async () => (await evaluate('() => scrollY')) === 300);
    const { content } = await client.callTool({ name: 'browser_take_screenshot', arguments: {} });
    assert.equal(Buffer.from(content.find(({ type }) => type === 'image').data, 'base64').toString('latin1', 1, 4), 'PNG');

    // Without a font, all characters are the same box.
    const drawn = `() => new Set([...'你好體\\u{10fffd}'].map((character) => { const canvas = document.createElement('canvas');
      canvas.getContext('2d').fillText(character, 0, 20); return canvas.toDataURL(); })).size`;
    assert.equal(await evaluate(drawn), 4);
    const key = (await ok('exec', { command: 'printf %s "$KEY"' })).split('\n')[0];
    assert.notEqual(key, process.env.KEY);
    await evaluate(`() => fetch('/api', { headers: { 'X-Key': '${key}' } }).then(({ status }) => status)`);
    assert.equal(requested('/api')[0].headers['x-key'], process.env.KEY);

    await ok('browser_type', { target: reference(await ok('browser_snapshot', {}), 'User'), text: 'ada' });
    const login = async () => ok('browser_click', { target: reference(await ok('browser_snapshot', {}), 'Enter') });
    assert.deepEqual((await seen(login)).cookies, ['lasting=ada', 'session=ada']);
    assert.match(await ok('browser_tabs', { action: 'new' }), /0:.*whoami.*\n.*1: \(current\)/);
    assert.equal((await tabs('lab')).length, 2);
    await ok('browser_navigate', { url: 'chrome://newtab' });

    assert.match(await fails('browser_navigate', { url: 'https://unlisted.test/' }), /cordon net lab allow unlisted.test/);
    for (const address of ['127.0.0.1:10080', 'localhost:6669/json', 'site.test:10080'])
      assert.match(await fails('browser_navigate', { url: `http://${address}` }), /ERR_UNSAFE_PORT/);
    assert.deepEqual(new Set(requests.map(({ host }) => host)), new Set(['site.test']));
    const contacts = (await json('net', 'lab')).contacts.map(({ host }) => host.replace(/:\d+$/, ''));
    assert.deepEqual(new Set(contacts), new Set(['site.test', 'unlisted.test']));

    await crash('lab', '^node .*playwright-mcp');
    const answer = async () => (await client.callTool({ name: 'browser_tabs', arguments: { action: 'list' } })).content;
    await eventually(async () => /whoami[^]*started anew/.test(JSON.stringify(await answer())));
    await crash('lab', MAIN_CHROMIUM);
    await eventually(async () => /starting again/.test(await run('logs', 'lab')));
    await ok('browser_navigate', { url: 'https://site.test/login' });
    await ok('browser_close', {});
    await client.close();
    await eventually(() => isUp('lab'));
  },

  async a_person_takes_over_through_the_gateway() {
    await serve();
    const { ports } = await json('start', 'lab', ...BROWSER, '--publish', '10080');
    await visit('lab', '/login');
    await eventually(() => requested('/shown').length > 0);
    const outer = await launchChromium();
    const page = await outer.newPage({ viewport: { width: 960, height: 600 } });
    await page.goto((await json('open', 'lab')).url);
    await page.waitForSelector('html.noVNC_connected');
    const canvas = page.locator('#noVNC_container canvas');
    assert.deepEqual(await canvas.evaluate((it) => [it.width, it.height, it.clientWidth, it.clientHeight]), [1280, 800, 960, 600]);
    const corner = () => canvas.evaluate((it) => it.getContext('2d').getImageData(1200, 780, 1, 1).data.join());
    await eventually(async () => (await corner()) === '255,255,255,255');
    await canvas.click({ position: { x: 100, y: 90 } });
    await page.keyboard.type('Ada7', { delay: 20 });
    if (process.env.CORDON_TEST_SCREENSHOTS) {
      await page.waitForTimeout(1000);
      await page.screenshot({ path: `${process.env.CORDON_TEST_SCREENSHOTS}/desktop.png` });
    }
    assert.deepEqual((await seen(() => page.keyboard.press('Enter'))).cookies, ['lasting=Ada7', 'session=Ada7']);
    assert.deepEqual((await seen(() => page.keyboard.press('Control+Shift+W'))).cookies, ['lasting=Ada7', 'session=Ada7']);
    assert.match(await run('logs', 'lab'), /the window was closed, and opens again/);
    const { origin } = new URL(page.url().replace('//10080-', '//6669-'));
    assert.equal((await page.goto(`${origin}/json`)).status(), 401);
    await outer.close();

    // Only the gateway leads there, and the sandbox has no other port but the debugger and the proxy.
    const headers = { Connection: 'Upgrade', Upgrade: 'websocket', 'Sec-WebSocket-Version': 13, 'Sec-WebSocket-Key': 'AAAAAAAAAAAAAAAAAAAAAA==' };
    const [response] = await once(http.get({ host: '127.0.0.1', port: ports[0].host, path: '/websockify', headers }), 'response');
    assert.equal(response.statusCode, 403);
    const listening = [...(await run('exec', 'lab', 'cat', '/proc/net/tcp', '/proc/net/tcp6')).matchAll(/:(\w{4}) 0+:0000 0A/g)];
    const others = listening.map(([, port]) => parseInt(port, 16)).filter((port) => ![53, 80, 443, 3128].includes(port));
    assert.deepEqual(others.sort(), [10080, 6669]);
  },

  async each_process_comes_back_after_a_crash() {
    await run('start', 'lab', ...BROWSER, '--state', 'profile=../profile.tar');
    const first = await seen(() => visit('lab', '/enter?user=ada'));
    await seen(() => run('save', 'lab'));
    for (const pattern of [MAIN_CHROMIUM, '^Xtigervnc', '^matchbox', '^[^ ]*python3 [^ ]*websockify']) {
      assert.deepEqual(await seen(() => crash('lab', pattern)), first);
      await eventually(() => isUp('lab'));
    }
  },

  async a_tool_fails_if_chromium_stays_away() {
    const { client, ok, fails } = await connect([...BROWSER, '--name', 'lab']);
    await ok('browser_navigate', { url: 'http://site.test/login' });
    await send('STOP', 'lab', SERVICE);
    await crash('lab', MAIN_CHROMIUM);
    await eventually(async () => !(await isUp('lab')));
    assert.match(await fails('browser_snapshot', {}), /ECONNREFUSED/);
    await send('CONT', 'lab', SERVICE);
    await ok('browser_snapshot', {});
    await client.close();
  },

  async five_crashes_or_the_services_own_end_the_sandbox() {
    await run('start', 'lab', ...BROWSER, '--state', 'profile=../profile.tar');
    const first = await seen(() => visit('lab', '/enter?user=ada'));
    await run('save', 'lab');
    const isRunning = async () => (await json('ps'))[0].state === 'running';
    await eventually(async () => (await crash('lab', MAIN_CHROMIUM).catch(() => {}), !(await isRunning())));
    assert.match(await run('logs', 'lab'), /chromium ended by signal 9[^]*5 crashes in 60 s/);
    await run('start', 'lab');
    await crash('lab', SERVICE).catch(() => {});
    await eventually(async () => !(await isRunning()));
    assert.deepEqual(await seen(() => run('start', 'lab')), first);
  },

  async a_stored_profile_opens_and_is_closed_at_expiry() {
    execFileSync('tar', ['-cf', '../profile.tar', '-C', `${import.meta.dirname}/samples/profile-1`, '.']);
    await run('start', 'lab', ...BROWSER, '--state', 'profile=../profile.tar');
    const first = await seen(() => visit('lab', '/enter?user=ada'));
    assert.deepEqual([first.languages, first.zone, first.screen], [['de-CH', 'de'], 'Europe/Zurich', '1024x768']);
    assert.match(first.sent[1], /Chrome\/150\./);
    await run('ttl', 'lab', '1s');
    await eventually(async () => (await json('ps'))[0].state === 'expired');
    assert.deepEqual(await seen(() => run('start', 'lab', '--ttl', '1h')), first);
  },
});

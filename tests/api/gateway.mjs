// The gateway's protocol, and what it refuses. gateway_browser.mjs has what takes a real browser.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { createHash, createHmac, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { chmodSync, existsSync, readFileSync, readdirSync, rmSync } from 'node:fs';
import { createServer } from 'node:http';
import { Sandbox } from 'e2b';
import { cordon, eventually, scenarios } from '../support/scenarios.mjs';
import { SERVICE, UPGRADE, atPort, awaitService, echo, frame, linkTo, logIn, openAt, seenBy, startService, upgrade, visit } from './ports.mjs';
import { answerTo, call, configure, open, output, serve, served, write } from './support.mjs';

const TRAFFIC = 'e2b-traffic-access-token';
const PAGE = { Accept: 'text/html' };

function outcome({ status, json }) {
  return [status, json?.error_code ?? json?.error?.code];
}

function failure(...words) {
  const { status, stdout } = spawnSync('cordon', ['open', '--json', ...words]);
  return [status, JSON.parse(stdout).error.code];
}

function stateOf(name) {
  return cordon('ps').find((each) => each.name === name).state;
}

await scenarios({
  get_host_works_with_the_traffic_token: served(async (server) => {
    const sandbox = await Sandbox.create({ network: { allowPublicTraffic: false } });
    const other = await Sandbox.create();
    const token = { [TRAFFIC]: sandbox.trafficAccessToken };
    const at = (port, path = '/echo') => `http://${sandbox.getHost(port)}${path}`;
    assert.deepEqual(outcome(await visit(at(8000), token)), [502, 'port_closed']);
    cordon('exec', sandbox.sandboxId, '--detach', '--', ...SERVICE, '127.0.0.1', '8000');
    cordon('exec', sandbox.sandboxId, '--detach', '--', ...SERVICE, '::1', '8006');
    for (const port of [8000, 8006]) await awaitService(sandbox.sandboxId, port);
    assert.deepEqual(cordon('net', sandbox.sandboxId).published, []);

    const body = randomBytes(8 << 20);
    const { json } = await visit(at(8000, '/echo?a=%2F'), token, 'PUT', body);
    assert.deepEqual([json.method, json.target, json.sha256], ['PUT', '/echo?a=%2F', createHash('sha256').update(body).digest('hex')]);
    assert.deepEqual(json.fields, { host: sandbox.getHost(8000), 'x-forwarded-host': sandbox.getHost(8000), 'x-forwarded-proto': 'http', 'content-length': `${body.length}` });
    assert.equal(await echo(await upgrade(openAt(at(8006, '/socket'), { ...token, ...UPGRADE })), 'hello'), 'hello');

    const [events] = await once(openAt(at(8000, '/events'), token).end(), 'response');
    assert.equal(`${await once(events, 'data')}`, 'first\n');
    events.destroy();
    await eventually(async () => (await visit(at(8000, '/left'), token)).json === 1);

    // Only what is safe to repeat is sent again after a kept connection has closed.
    for (const [method, times] of [['GET', 2], ['POST', 1]]) {
      await visit(at(8000), token);
      assert.deepEqual(outcome(await visit(at(8000, `/hang-up?${method}`), token, method)), [502, 'bad_gateway']);
      assert.equal((await seenBy(sandbox.sandboxId)).filter((target) => target.endsWith(method)).length, times);
    }

    const before = await seenBy(sandbox.sandboxId);
    const forged = other.trafficAccessToken.replace(other.sandboxId, sandbox.sandboxId);
    for (const wrong of ['', other.trafficAccessToken, forged, `${sandbox.trafficAccessToken}0`, sandbox.envdAccessToken])
      assert.deepEqual(outcome(await visit(at(8000), { [TRAFFIC]: wrong })), [401, 'unauthenticated']);
    assert.equal((await visit(at(8000), { 'X-Access-Token': other.envdAccessToken, 'E2b-Sandbox-Id': other.sandboxId })).status, 401);
    assert.deepEqual(await seenBy(sandbox.sandboxId), [...before, '/seen']);
    for (const key of ['X-API-Key', 'X-Access-Token'])
      assert.equal((await call('POST', '/filesystem.Filesystem/Stat', '{}', { 'X-API-Key': null, 'E2b-Sandbox-Id': sandbox.sandboxId, [key]: sandbox.trafficAccessToken })).status, 401);

    await assert.rejects(Sandbox.create({ network: { allowPublicTraffic: true } }), /501.*trafficAccessToken/);
    assert.equal((await sandbox.getInfo()).network.allowPublicTraffic, false);
    assert.equal((await Sandbox.connect(sandbox.sandboxId)).trafficAccessToken, sandbox.trafficAccessToken);
    assert.match((await call('GET', '/metrics')).text, /route="gateway",status="401"} 6$/m);
    assert(!server.log.includes(sandbox.trafficAccessToken));
  }),

  each_engine_leads_to_a_port: served(async () => {
    const engine = process.env.CORDON_TEST_RUN_FLAGS?.split(' ').filter(Boolean) ?? [];
    const service = engine.length ? ['httpd', '-f', '-p', '127.0.0.1:8000'] : [SERVICE[0], '-m', 'http.server', '-b', '127.0.0.1', '8000'];
    const bytes = randomBytes(2_000_000);
    write('site/echo', bytes);
    cordon('start', 'a', '-C', 'site', ...engine, '--', ...service);
    await awaitService('a');
    const { origin, Cookie } = await logIn(linkTo('a'));
    for (const answer of await Promise.all([1, 2, 3].map(() => visit(`${origin}/echo`, { Cookie })))) assert(answer.bytes.equals(bytes));
    assert.deepEqual(outcome(await call('GET', '/', undefined, atPort('a', 8001))), [502, 'port_closed']);
    cordon('destroy', 'a', '--force');
  }),

  a_sandbox_sees_no_token_and_sets_no_cookie_but_its_own: served(async () => {
    await startService('a');
    const sandbox = await Sandbox.connect('a');
    const key = process.env.E2B_API_KEY;
    const link = linkTo('a');
    const { origin, Cookie } = await logIn(link);
    const passed = async (fields) => {
      const { json } = await visit(`${origin}/echo`, fields);
      return Object.fromEntries(Object.entries(json.fields).filter(([name]) => !/^(host|x-forwarded-)/.test(name)));
    };
    const ours = { 'X-API-Key': key, Authorization: `bearer ${key}`, 'X-Access-Token': sandbox.envdAccessToken, [TRAFFIC]: sandbox.trafficAccessToken };
    for (const [name, value] of Object.entries(ours)) assert.deepEqual(await passed({ [name]: value }), {});
    assert.deepEqual(await passed({ ...ours, Cookie, Referer: link, 'X-Cordon-Service-Token': 'mine' }), {});
    const its = { authorization: 'Bearer its-own', 'x-api-key': 'its-own', 'x-access-token': 'its-own' };
    assert.deepEqual(await passed({ ...its, Cookie: `a=1; cordon-gateway=junk; ${Cookie};b="2"` }), { ...its, cookie: 'a=1; b="2"' });

    const sets = ['a=1; Path=/; dOmAiN = localhost; HttpOnly', 'Domain=2;Domain=x', 'cordon-gateway=x', '__Host-cordon-gateway=x; Secure'];
    const reply = `/reply?${new URLSearchParams([...sets.map((each) => ['field', `Set-Cookie: ${each}`]), ['field', 'Clear-Site-Data: "*"'], ['field', 'NEL: {}'], ['field', 'Referrer-Policy: no-referrer']])}`;
    const { headers } = await visit(origin + reply, { Cookie });
    assert.deepEqual([headers['set-cookie'], headers['clear-site-data']], [['a=1; Path=/; HttpOnly', 'Domain=2'], undefined]);
    assert.deepEqual([headers.nel, headers['referrer-policy']], [undefined, 'same-origin']);

    // As E2B's code interpreter sends them, to the server's own host.
    const byField = { 'X-API-Key': null, ...atPort('a') };
    for (const name of ['X-Access-Token', TRAFFIC]) {
      const inert = await call('GET', reply, undefined, { ...byField, [name]: ours[name] });
      assert.deepEqual([inert.status, inert.headers['set-cookie'], inert.headers['content-security-policy']], [200, undefined, "sandbox; default-src 'none'"]);
    }
    assert.equal((await call('GET', '/echo', undefined, { ...byField, Cookie })).status, 401);
    assert.equal((await call('GET', '/echo', undefined, { ...byField, 'E2b-Sandbox-Id': 'b', [TRAFFIC]: ours[TRAFFIC] })).status, 401);
    assert.deepEqual(outcome(await call('GET', '/echo', undefined, { ...atPort('a'), Origin: origin })), [403, 'foreign_origin']);
    for (const port of ['0', '65536', '80x', '']) assert.equal((await call('GET', '/echo', undefined, atPort('a', port))).status, 400);
  }),

  too_many_cookies_are_shed: served(async () => {
    await startService('a');
    const cookies = (count) => Array.from({ length: count }, (_, index) => `c${index}=${'x'.repeat(4000)}`).join('; ');
    const origin = new URL(linkTo('a')).origin;
    const send = (Cookie) => visit(`${origin}/echo`, { Cookie, 'X-API-Key': process.env.E2B_API_KEY, Later: 'kept' });
    const under = `${cookies(4)}; last=`.padEnd((16 << 10) - 1, 'x');
    assert.equal((await send(under)).json.fields.cookie, under);
    assert.equal((await send(`${under}x`)).json.fields.cookie, undefined);
    for (const count of [2, 4, 5, 90]) {
      const { fields } = (await send(`__Host-a=1; ${cookies(3)}; __Host-b=2; ${cookies(count)}; __Host-c=3`)).json;
      assert.deepEqual([fields.cookie, fields.later], ['__Host-a=1; __Host-b=2; __Host-c=3', 'kept']);
    }
    assert.equal((await call('GET', '/', undefined, { Cookie: cookies(180) })).status, 200);
    for (const Cookie of [cookies(270), cookies(5).replaceAll('c', '__Host-')]) assert.equal((await send(Cookie)).status, 431);
  }),

  few_idle_connections_are_kept: served(async () => {
    await startService('a');
    const connections = async () => (await call('GET', '/connections', undefined, atPort('a', 8001))).json;
    const held = Array.from({ length: 20 }, () => open('PUT', '/echo', { ...atPort('a'), 'Content-Length': 2 }));
    for (const sent of held) sent.write('a');
    await eventually(async () => (await connections()) === 1 + 20);
    for (const { status } of await Promise.all(held.slice(1).map((sent) => answerTo(sent.end('b'))))) assert.equal(status, 200);
    await eventually(async () => (await connections()) === 1 + 8 + 1);
    assert.equal((await answerTo(held[0].end('b'))).status, 200);
    await eventually(async () => (await connections()) === 1 + 8);
  }),

  a_link_opens_one_port_of_one_sandbox_until_it_expires: served(async (server) => {
    await Promise.all([startService('a'), startService('b')]);
    const short = linkTo('a', '8000', '--expires', '1s');
    const link = linkTo('a', '8000', '--path', '/echo?x=a b&y=é#top');
    const token = new URL(link).searchParams.get('cordon_token');
    const { origin, Cookie } = await logIn(link);
    const { headers } = await visit(link);
    assert.match(link, /^http:\/\/8000-a\.localhost:\d+\/echo\?x=a%20b&y=%C3%A9&cordon_token=[^#]+#top$/);
    assert.equal(headers.location, `${origin}/echo?x=a%20b&y=%C3%A9`);
    assert.match(headers['set-cookie'][0], /; Path=\/; Max-Age=43200; HttpOnly; SameSite=Lax$/);
    assert.equal((await visit(`${origin}//elsewhere.test/?cordon_token=${token}`)).headers.location, `${origin}//elsewhere.test/`);
    assert.equal(JSON.parse(execFileSync('curl', ['-sSfL', '--cookie', '', linkTo('a', '8000', '--path', '/echo')])).target, '/echo');

    for (const elsewhere of [origin.replace('8000', '8001'), origin.replace('-a.', '-b.')]) {
      assert.deepEqual(outcome(await visit(`${elsewhere}/no?cordon_token=${token}`)), [401, 'bad_link']);
      assert.deepEqual(outcome(await visit(`${elsewhere}/no`, { Cookie })), [401, 'unauthenticated']);
    }
    const parts = token.split('~');
    for (const changed of [token.slice(0, -1), parts.with(3, '99999999999').join('~'), parts.with(2, '08000').join('~'), '', Cookie.split('=')[1]])
      assert.deepEqual(outcome(await visit(`${origin}/no?cordon_token=${changed}`)), [401, 'bad_link']);
    for (const fields of [{ Cookie: `cordon-gateway=${token}` }, { [TRAFFIC]: token }, { [TRAFFIC]: Cookie.split('=')[1] }])
      assert.equal((await visit(`${origin}/no`, fields)).status, 401);
    assert.equal((await call('GET', '/cordon/sandboxes', undefined, { 'X-API-Key': token, Cookie })).status, 401);

    const foreign = [{ Origin: origin.replace('-a.', '-b.') }, { Origin: 'null' }, { 'Sec-Fetch-Site': 'same-site' }, { 'Sec-Fetch-Site': 'cross-site' }, { Referer: `${origin}0/` }];
    for (const fields of foreign) assert.deepEqual(outcome(await visit(`${origin}/no`, { Cookie, ...fields })), [403, 'foreign_origin']);
    for (const Origin of [origin, 'null'])
      assert.equal((await visit(`${origin}/echo`, { Cookie, Origin, 'Sec-Fetch-Site': 'same-origin' }, 'POST')).status, 200);
    for (const name of ['a', 'b']) assert.deepEqual((await seenBy(name)).filter((target) => !/^\/(echo|seen)$/.test(target)), []);

    await eventually(async () => (await visit(short)).status !== 303);
    assert.deepEqual(outcome(await visit(short)), [401, 'link_expired']);
    const again = await visit(short, { Cookie, 'Sec-Fetch-Site': 'same-site' });
    assert.deepEqual([again.status, again.headers['set-cookie']], [303, undefined]);

    const socket = await upgrade(openAt(`${origin}/socket`, { Cookie, Origin: origin, ...UPGRADE }));
    const closed = new Promise((resolve) => socket.resume().on('close', resolve));
    cordon('stop', 'a');
    await closed;
    assert.deepEqual(outcome(await visit(`${origin}/echo`, { Cookie })), [502, 'not_running']);
    await startService('a');
    assert.equal((await visit(`${origin}/echo`, { Cookie })).status, 200);
    cordon('destroy', 'a', '--force');
    await startService('a');
    assert.deepEqual(outcome(await visit(`${origin}/no`, { Cookie: (await logIn(link)).Cookie })), [502, 'no_such_sandbox']);
    assert(!(await seenBy('a')).includes('/no'));
    assert(!server.log.includes(parts[4]));
  }),

  a_login_lasts_twelve_hours_or_as_long_as_its_link: served(async () => {
    await startService('a');
    const now = () => Math.floor(Date.now() / 1000);
    for (const [expires, hours] of [['1h', 12], ['48h', 48]]) {
      const before = now();
      const { origin, Cookie } = await logIn(linkTo('a', '8000', '--expires', expires));
      const [cookie, token] = Cookie.split('=');
      const claims = token.split('~').slice(0, 4);
      const begun = Number(claims[3]) - hours * 3600;
      assert(begun >= before && begun <= now() + 1, `${begun} is not ${before}`);

      // The same login, as the server would have signed it that much earlier.
      const aged = (seconds) => {
        const subject = claims.with(3, claims[3] - seconds).join('~');
        return { Cookie: `${cookie}=${subject}~${createHmac('sha256', process.env.E2B_API_KEY).update(`cookie:${subject}`).digest('hex')}` };
      };
      assert.equal((await visit(`${origin}/echo`, aged(hours * 3600 - 300))).status, 200);
      assert.equal((await visit(`${origin}/no`, aged(hours * 3600 + 2))).status, 401);
    }
    assert(!(await seenBy('a')).includes('/no'));
  }),

  a_name_that_is_no_label_gets_an_id_that_is: served(async () => {
    const names = ['ada', 'Ada', 'a.d_a', 'ada-', 'a'.repeat(57), 'a'.repeat(58), 'a'.repeat(63)];
    for (const name of names) cordon('start', name);
    const labelOf = (name) => new URL(linkTo(name, '65535')).hostname.replace(/\.localhost$/, '');
    const lookalike = labelOf('Ada').replace('65535-', '');
    cordon('start', lookalike);
    const labels = [...names, lookalike].map(labelOf);
    assert.equal(labels[0], '65535-ada');
    assert.equal(labels[4], `65535-${names[4]}`);
    assert.equal(new Set(labels).size, labels.length);
    for (const label of labels) assert.match(label, /^[a-z0-9][a-z0-9-]{0,61}[a-z0-9]$/);

    cordon('exec', 'Ada', '--detach', '--', ...SERVICE, '127.0.0.1', '8000');
    await awaitService('Ada');
    const { origin, Cookie } = await logIn(linkTo('Ada'));
    assert.equal((await visit(`${origin}/echo`, { Cookie })).status, 200);
    assert.equal((await visit(new URL(linkTo('ada')).origin, { Cookie })).status, 401);
    for (const [name, status] of [['Ada', 200], ['ada', 502], ['a.d_a', 502]]) {
      const sandbox = await Sandbox.connect(name);
      assert.equal((await visit(`http://${sandbox.getHost(8000)}/echo`, { [TRAFFIC]: sandbox.trafficAccessToken })).status, status);
    }
  }),

  no_port_leads_out_of_the_sandbox: served(async () => {
    let hits = 0;
    const outside = createServer((_, response) => response.end(`${++hits}`)).listen(0, '127.0.0.1');
    await once(outside, 'listening');
    const { port } = outside.address();
    cordon('start', 'mapped', '--host-port', `${port}`);
    cordon('start', 'allowed', '--allow-host', `127.0.0.1:${port}`);
    cordon('start', 'plain');
    cordon('start', 'open', '--network');
    const proxy = new URL(cordon('exec', 'plain', 'printenv', 'http_proxy').stdout.trim()).port;
    const reach = async (...where) => outcome(await call('GET', '/', undefined, atPort(...where)));
    assert.deepEqual(await reach('mapped', port), [403, 'port_reserved']);
    assert.deepEqual(await reach('allowed', port), [403, 'port_reserved']);
    assert.deepEqual(await reach('plain', proxy), [403, 'port_reserved']);
    assert.deepEqual(await reach('plain', port), [502, 'port_closed']);
    assert.deepEqual(await reach('open', port), [409, 'host_network']);
    assert.deepEqual(failure('open', `${port}`), [1, 'host_network']);
    assert.equal(hits, 0);
    assert.equal(await output(await Sandbox.connect('mapped'), `curl -s 127.0.0.1:${port}`), '1');
  }),

  messages_count_as_activity_and_pings_do_not: served(async () => {
    await startService('a');
    const expiry = () => Date.parse(cordon('ps')[0].expires);
    const socket = await upgrade(open('GET', '/socket?pings', { ...atPort('a'), ...UPGRADE }));
    let pings = 0;
    socket.on('data', (bytes) => bytes[0] === 0x89 && ++pings && socket.write(frame('', 0x8a)));
    const first = expiry();
    await eventually(() => socket.write(frame('typed')) && expiry() > first + 1000);
    cordon('ttl', 'a', '1s');
    await eventually(() => stateOf('a') === 'expired');
    assert(pings > 0);
  }),

  auto_resume_is_for_visits_and_calls_alone: served(async (server) => {
    await startService('a', '--auto-resume');
    const { origin, Cookie } = await logIn(linkTo('a'));
    cordon('stop', 'a');
    assert.deepEqual(outcome(await visit(`${origin}/echo`, { Cookie })), [502, 'not_running']);
    assert.equal((await visit(`${origin}/echo`, PAGE)).status, 401);
    assert.equal(stateOf('a'), 'stopped');
    await Promise.all([1, 2, 3].map(() => visit(`${origin}/echo`, { Cookie, ...PAGE })));
    assert.equal(stateOf('a'), 'running');

    cordon('destroy', 'a', '--force');
    cordon('start', 'a', '--auto-resume');
    cordon('stop', 'a');
    assert.match((await visit(`${origin}/echo`, { Cookie, ...PAGE })).text, /This sandbox is gone/);
    assert.equal(stateOf('a'), 'stopped');

    write('private/file', '');
    cordon('start', 'broken', '--auto-resume', '--bundle', 'b=private');
    const broken = await logIn(linkTo('broken'));
    cordon('stop', 'broken');
    rmSync('private', { recursive: true });
    const { text } = await visit(broken.origin, { Cookie: broken.Cookie, ...PAGE });
    assert.match(text, /cannot be reached/);
    assert(!text.includes('private'));
    await eventually(() => server.log.includes('/private'));

    const sandbox = await Sandbox.create({ lifecycle: { onTimeout: 'pause', autoResume: true } });
    assert.equal((await sandbox.getInfo()).lifecycle.autoResume, true);
    await sandbox.files.write('kept', 'here');
    await sandbox.pause();
    assert.equal(await sandbox.isRunning(), false);
    assert.equal(await output(sandbox, 'cat kept'), 'here');
    await sandbox.pause();
    assert.deepEqual(outcome(await visit(`http://${sandbox.getHost(80)}/`, { [TRAFFIC]: sandbox.trafficAccessToken })), [502, 'port_closed']);
    assert(await sandbox.isRunning());
  }),

  async open_finds_the_server_and_links_outlast_it() {
    write('service.py', SERVICE[2]);
    configure(`[template web]\nmap = ${process.cwd()}/service.py:/srv/service.py\ncommand = ${SERVICE[0]} /srv/service.py 127.0.0.1 8000\nport = 8000\nopen = /echo\ntoken-port = 8000\n`);
    cordon('start', 'a', '--template', 'web');
    cordon('start', 'bare');
    assert.deepEqual(failure('a'), [1, 'no_server']);
    const killed = await serve();
    const { url, port, expires } = cordon('open', 'a');
    assert.deepEqual([new URL(url).pathname, port], ['/echo', 8000]);
    assert(Math.abs(Date.parse(expires) - Date.now() - 3600_000) < 600_000);
    const { origin, Cookie } = await logIn(url);
    const serviceToken = async () => (await visit(`${origin}/echo`, { Cookie, 'X-Cordon-Service-Token': 'mine' })).json.fields['x-cordon-service-token'];
    const first = await serviceToken();
    assert.match(first, /^[0-9a-f]{64}$/);
    killed.child.kill('SIGKILL');
    await killed.exit;
    assert.deepEqual(failure('a'), [1, 'no_server']);

    const server = await serve();
    assert.equal(await serviceToken(), first);
    cordon('stop', 'a');
    assert.match(`${spawnSync('cordon', ['open', 'a']).stderr}`, /'cordon start a'/);
    cordon('start', 'a');
    assert.notEqual(await serviceToken(), first);
    process.kill(cordon('ps')[0].pid, 'SIGKILL');
    await eventually(() => stateOf('a') === 'failed');
    assert.deepEqual(outcome(await visit(origin, { Cookie })), [502, 'not_running']);

    assert.deepEqual(failure('bare'), [2, 'no_port']);
    assert.deepEqual(failure('nobody', '80'), [1, 'no_such_sandbox']);
    for (const words of [['0'], ['65536'], ['http'], ['80', '--expires', '367d'], ['80', '--expires', '0'], ['80', '--path', 'x'], ['80', '--path', '/'.repeat(2049)]])
      assert.deepEqual(failure('bare', ...words), [2, 'usage']);

    const bin = `${process.env.HOME}/bin`;
    write(`${bin}/xdg-open`, '#!/bin/sh\necho "$1" >>"$HOME/opened"\n');
    chmodSync(`${bin}/xdg-open`, 0o755);
    const desktop = { env: { ...process.env, DISPLAY: ':77', PATH: `${bin}:${process.env.PATH}` }, encoding: 'utf8' };
    execFileSync('cordon', ['open', 'bare', '81'], desktop);
    execFileSync('script', ['-qec', 'cordon open bare 82 --no-browser', '/dev/null'], desktop);
    const printed = execFileSync('script', ['-qec', 'cordon open bare 83', '/dev/null'], desktop).trim();
    await eventually(() => existsSync(`${process.env.HOME}/opened`) && readFileSync(`${process.env.HOME}/opened`, 'utf8') === `${printed}\n`);
    await server.stop();
    assert.deepEqual(readdirSync(`${process.env.XDG_STATE_HOME ?? `${process.env.HOME}/.local/state`}/cordon/servers`), []);
  },

  async one_sandbox_cannot_take_the_whole_gateway() {
    const server = await serve([], ['prlimit', '--nofile=256']); // 48 at once, 16 for one sandbox
    const names = ['a', 'b', 'c', 'd'];
    await Promise.all(names.map((name) => startService(name)));
    const fill = (name) => Promise.all(Array.from({ length: 16 }, () => upgrade(open('GET', '/socket', { ...atPort(name), ...UPGRADE }))));
    const reach = async (name) => outcome(await call('GET', '/echo', undefined, atPort(name)));
    const sockets = await fill('a');
    assert.deepEqual([await reach('a'), await reach('b')], [[429, 'too_many_requests'], [200, undefined]]);

    const { pid } = cordon('ps')[1];
    process.kill(pid, 'SIGSTOP');
    const stuck = fill('b');
    await fill('c');
    await eventually(async () => /^cordon_gateway_requests_under_way 48$/m.test((await call('GET', '/metrics')).text));
    assert.deepEqual(await reach('d'), [429, 'too_many_requests']);
    process.kill(pid, 'SIGCONT');
    assert.equal(await echo((await stuck)[15], 'late'), 'late');
    sockets[0].destroy();
    await eventually(async () => (await reach('a'))[0] === 200);

    const descriptors = () => readdirSync(`/proc/${server.child.pid}/fd`).length;
    const before = descriptors();
    for (let port = 9000; port < 9020; port++) await call('GET', '/', undefined, atPort('d', port));
    await eventually(() => descriptors() <= before);
    await server.stop();
  },
});

// Requests that outlast the server's patience.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { Sandbox } from 'e2b';
import { answerTo, into, open, output, serve, served, underWay } from '../api/support.mjs';
import { eventually, scenarios } from '../support/scenarios.mjs';

const create = () => Sandbox.create({ timeoutMs: 900_000 });

function beginUpload(sandbox, path) {
  const upload = open('POST', `/files?path=${path}`, into(sandbox));
  upload.write('new');
  return upload;
}

await scenarios({
  a_silent_body_is_refused_and_a_slow_one_is_not: served(async () => {
    const sandbox = await create();
    await sandbox.files.write('silent', 'old');
    const slow = beginUpload(sandbox, 'slow');
    const refused = answerTo(beginUpload(sandbox, 'silent'));
    await sleep(150_000);
    slow.write(' and');
    const { status, json } = await refused;
    assert.deepEqual([status, json.message], [408, 'nothing more of the body came for 300 s']);
    assert.equal((await answerTo(slow.end(' whole '))).status, 200);
    assert.equal(await output(sandbox, 'cat slow silent; ls -A'), 'new and whole oldsilent\nslow\n');
  }),

  async the_end_cuts_off_a_request_that_goes_on() {
    const server = await serve();
    const sandbox = await create();
    await sandbox.files.write('file', 'old');
    const cut = assert.rejects(answerTo(beginUpload(sandbox, 'file')), { code: 'ECONNRESET' });
    await eventually(async () => (await underWay()) === 1);
    await server.stop();
    await cut;
    assert.match(server.log, /cut off 1 requests/);
    const left = () => execFileSync('cordon', ['exec', sandbox.sandboxId, 'sh', '-c', 'cat file; ls -A']).toString();
    await eventually(() => left() === 'oldfile\n');
  },
});

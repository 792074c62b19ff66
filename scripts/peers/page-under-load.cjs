// Pages through a file from many SDK clients at once, while one replica is told to stop.
// Usage: page-under-load.cjs URL FILE REPLICA_PID
const assert = require("node:assert/strict");
const fs = require("node:fs");
const path = require("node:path");
const { setTimeout: sleep } = require("node:timers/promises");
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StreamableHTTPClientTransport } = require("@modelcontextprotocol/sdk/client/streamableHttp.js");

const [url, file, replica] = process.argv.slice(2);
const whole = fs.readFileSync(file, "utf8");
let running = true;
let pages = 0;

async function readAgainAndAgain() {
  const client = new Client({ name: "load", version: "1" });
  const headers = { Authorization: `Bearer ${process.env.MCPBRIDGE_TOKEN}` };
  await client.connect(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }));
  while (running) {
    let text = "";
    let cursor;
    do {
      const page = (await client.callTool({ name: "read_file", arguments: { path: path.basename(file), cursor } })).content[0].text;
      const ending = page.match(/\n\[more: .*cursor=(\S+)\]$/);
      text += page.slice(0, ending?.index);
      cursor = ending?.[1];
      pages++;
    } while (cursor);
    assert.equal(text, whole);
  }
  await client.close();
}

async function stopReplica() {
  while (pages < 200) await sleep(50);
  process.kill(Number(replica), "SIGTERM");
  while (await fetch("http://127.0.0.1:8081/healthz").then(() => true, () => false)) await sleep(100);
  for (const enough = pages + 200; pages < enough; ) await sleep(50);
  running = false;
}

Promise.all([stopReplica(), ...Array.from({ length: 16 }, readAgainAndAgain)])
  .then(() => console.log(`${pages} pages read through the balancer with no error, one replica stopped on the way`));

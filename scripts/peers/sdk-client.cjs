// The official TypeScript SDK's client searches, then reads what it found. Usage: node sdk-client.cjs BINARY
const assert = require("node:assert/strict");
const { once } = require("node:events");
const http = require("node:http");
const { gzipSync } = require("node:zlib");
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");

async function listen(handler) {
  const server = http.createServer(handler).listen(0, "127.0.0.1").unref();
  await once(server, "listening");
  return `127.0.0.1:${server.address().port}`;
}

async function main() {
  let downloads = 0;
  const paragraphs = Array.from({ length: 900 }, (_, day) => `On day ${day} the tide came in twice, and went out twice, as the table had said.`);
  const site = await listen((_, response) => {
    downloads++;
    response.writeHead(200, { "Content-Type": "text/html; charset=utf-8", "Content-Encoding": "gzip" });
    response.end(gzipSync(`<title>Tides</title><nav><a href="/">Home</a></nav><main><h1>Tides</h1>
      <pre><code class="language-js">tide(&quot;Brest&quot;)</code></pre><p>${paragraphs.join("<p>")}</main>`));
  });
  const engine = await listen((_, response) => response.end(`<div class="result">
    <a class="result__a" href="//duckduckgo.com/l/?uddg=${encodeURIComponent(`http://${site}/tides`)}">Tides</a>
    <a class="result__snippet">Twice a day.</a></div>`));

  const client = new Client({ name: "check", version: "1" });
  await client.connect(new StdioClientTransport({
    command: process.argv[2],
    args: ["--tools", "fetch,search", "--allow-host", site, "--search-engine", "duckduckgo", "--search-url", `http://${engine}`],
  }));
  const call = async (name, args, isError = false) => {
    const result = await client.callTool({ name, arguments: args });
    assert.equal(result.isError ?? false, isError, JSON.stringify(result));
    return result.content[0].text;
  };
  assert.deepEqual((await client.listTools()).tools.map((tool) => tool.name).sort(), ["fetch_url", "web_search"]);

  const results = await call("web_search", { query: "tides" });
  assert.equal(results, `[1] Tides\nhttp://${site}/tides\nTwice a day.\n\nEngine: duckduckgo`);

  const url = results.split("\n")[1];
  let whole = "", cursor, pages = 0;
  do {
    const page = await call("fetch_url", { url, cursor });
    const more = /\n\[more: .*cursor=(\S+)\]$/.exec(page);
    whole += page.slice(0, more?.index);
    cursor = more?.[1];
    pages++;
  } while (cursor);
  assert.equal(whole, `URL: ${url}\nContent-Type: text/html\nTitle: Tides\n\n# Tides\n\n\`\`\`js\ntide("Brest")\n\`\`\`\n\n${paragraphs.join("\n\n")}`);
  assert.ok(pages > 1);
  assert.equal(downloads, 1);
  assert.match(await call("fetch_url", { url: `http://${engine}/` }, true), /--allow-host/);
  await client.close();
  console.log(`ok: searched, and read ${pages} pages from one download`);
}

main().catch((error) => {
  console.error(error);
  process.exit(1);
});

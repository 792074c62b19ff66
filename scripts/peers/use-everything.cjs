// Uses the reference "everything" server through mcpbridge, as the official SDK's client.
const assert = require("node:assert/strict");
const { Client } = require("@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require("@modelcontextprotocol/sdk/client/stdio.js");
const { CreateMessageRequestSchema, ElicitRequestSchema } = require("@modelcontextprotocol/sdk/types.js");

async function main(binary, server) {
  const client = new Client({ name: "check", version: "1" }, { capabilities: { elicitation: {}, sampling: {} } });
  client.setRequestHandler(ElicitRequestSchema, () => ({ action: "accept", content: { name: "a guest" } }));
  client.setRequestHandler(CreateMessageRequestSchema, () => ({ role: "assistant", model: "mock", content: { type: "text", text: "sampled text" } }));
  await client.connect(new StdioClientTransport({ command: binary, args: ["--tools=", "--servers", server] }));
  const named = (name) => `ext_${server}__${name}`;
  const call = async (name, args, options) => JSON.stringify(await client.callTool({ name: named(name), arguments: args }, undefined, options));

  const { tools } = await client.listTools();
  assert.match(await call("get-sum", { a: 2, b: 40 }), /42/);
  assert.match(await call("get-tiny-image", {}), /"type":"image"/);
  assert.match(await call("get-structured-content", { location: "Chicago" }), /"structuredContent"/);
  assert.match(await call("trigger-elicitation-request", {}), /a guest/);
  assert.match(await call("trigger-sampling-request", { prompt: "anything" }), /sampled text/);
  let reports = 0;
  await call("trigger-long-running-operation", { duration: 0.6, steps: 3 }, { onprogress: () => reports++ });
  assert.ok(reports > 0, "no progress was reported");

  const { resources } = await client.listResources();
  assert.ok((await client.readResource({ uri: resources[0].uri })).contents[0].text);
  assert.match(JSON.stringify(await client.getPrompt({ name: named("args-prompt"), arguments: { city: "Lima" } })), /Lima/);
  const { completion } = await client.complete({ ref: { type: "ref/prompt", name: named("completable-prompt") }, argument: { name: "department", value: "E" } });
  assert.deepEqual(completion.values, ["Engineering"]);
  await client.close();
  console.log(`everything over ${server}: ${tools.length} tools; calls, questions, progress, resources, prompts and completion pass`);
}

main(...process.argv.slice(2));

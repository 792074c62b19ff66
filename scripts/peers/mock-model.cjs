// A model that speaks the Responses API and follows a fixed plan of tool calls,
// and the page that the plan fetches. It prints each tool's output as the host returns it.
const http = require("node:http");

const plan = [
  ["fetch_url", { url: "http://127.0.0.1:4020/page" }],
  ["edit_file", { path: "note.txt", edits: [{ oldText: "draft", newText: "final" }] }],
  ["shell", { command: "tr a-z A-Z < note.txt" }],
  ["sqlite_query", { sql: "SELECT city FROM places" }],
];

// Hosts offer an MCP tool under a longer name, or inside a namespace.
function address(tools, wanted) {
  for (const tool of tools.filter((tool) => tool.name?.includes("mcpbridge"))) {
    if (tool.tools?.some((inner) => inner.name === wanted)) return { namespace: tool.name, name: wanted };
    if (tool.name.endsWith(`_${wanted}`)) return { name: tool.name };
  }
  throw new Error(`the host does not offer ${wanted}`);
}

function nextItem({ input, tools }) {
  const outputs = input.filter((item) => item.type === "function_call_output");
  const step = outputs.length;
  if (step > 0) console.log(`${plan[step - 1][0]} gave ${JSON.stringify(outputs.at(-1).output)}`);
  if (step === plan.length) return { type: "message", role: "assistant", id: "last", content: [{ type: "output_text", text: "Done." }] };
  const [name, args] = plan[step];
  return { type: "function_call", call_id: `call_${step}`, arguments: JSON.stringify(args), ...address(tools, name) };
}

http.createServer(async (request, response) => {
  if (request.method !== "POST") {
    return response.writeHead(200, { "Content-Type": "text/html" }).end("<title>Tides</title><main><h1>Tides</h1><p>High water is at <b>noon</b>.</p></main>");
  }
  const item = nextItem(JSON.parse(Buffer.concat(await request.toArray())));
  response.writeHead(200, { "Content-Type": "text/event-stream" });
  for (const event of [{ type: "response.created", response: { id: "r" } }, { type: "response.output_item.done", item }, { type: "response.completed", response: { id: "r" } }]) {
    response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
  }
  response.end();
}).listen(4020, "127.0.0.1");

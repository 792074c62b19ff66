// Converts each URL on stdin with defuddle, in one warm process, and answers with the Markdown's length.
// web.go evaluates it, with the node_modules folder as its argument.
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

const { Defuddle } = await import(pathToFileURL(`${process.argv[1]}/defuddle/dist/node.js`));
console.log = () => {};
for await (const url of createInterface({ input: process.stdin })) {
  const page = await Defuddle(await (await fetch(url)).text(), url, { markdown: true, useAsync: false });
  process.stdout.write(`${page.content.length}\n`);
}

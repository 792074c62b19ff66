// Package bridge serves tools, resources and prompts to MCP hosts of every
// revision from 2024-11-05 to 2026-07-28.
//
// Built-in tools, agents, mounted servers' tools and your own are all one type,
// [Tool], and every call takes one path: look up, mend and validate the
// arguments, ask for approval, run with a deadline and panic recovery, cut the
// result to a page, write the audit line. A handler does none of that itself.
//
// Protocol types, version rules and header rules come from mcp-go's mcp
// package. Its server and client packages are not linked: their initialisers
// take over half of the start-up budget, and their typed messages drop the
// unknown fields and large integers that a gateway must pass on.
package bridge

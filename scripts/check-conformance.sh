#!/usr/bin/env bash
# Runs the official conformance suite's required server scenarios against mcpbridge over
# HTTP, with the official Go SDK's fixture server mounted behind it under its own names.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

need_npm @modelcontextprotocol/conformance@0.2.0-alpha.12
need_go github.com/modelcontextprotocol/go-sdk/conformance/everything-server@v1.9.1
new_scratch
build "$scratch/mcpbridge"

# conform REVISION ENTRY
conform() {
  cd "$scratch"
  "$outside/go/everything-server" -http 127.0.0.1:3001 -stateless=false 2>/dev/null &
  await_port 3001
  echo "{\"fixture\": {$2, \"prefix\": false}}" >servers.json
  ./mcpbridge --tools '' --config servers.json --http 3000 --no-auth &
  await_port 3000
  conformance server --url http://127.0.0.1:3000/mcp --requirements "$1" >report 2>&1 || { cat report; return 1; }
  sed -n '/SUMMARY/,$p' report
}

isolated_function conform 2025-11-25 '"url": "http://127.0.0.1:3001/mcp"'
isolated_function conform 2026-07-28 "\"command\": \"$outside/go/everything-server\""

#!/usr/bin/env bash
# Mounts the reference "everything" server over each transport and uses it, then
# serves two replicas behind haproxy and stops one of them under load.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

need_apt haproxy
need_npm @modelcontextprotocol/server-everything@2026.8.31 @modelcontextprotocol/sdk@1.32.3
new_scratch
build "$scratch/mcpbridge"

everything() {
  cd "$scratch"
  PORT=3001 mcp-server-everything streamableHttp >/dev/null 2>&1 &
  PORT=3002 mcp-server-everything sse >/dev/null 2>&1 &
  await_port 3001
  await_port 3002
  ./mcpbridge mcp add '{
    "npx": {"command": "npx", "args": ["--no-install", "mcp-server-everything"], "cwd": "'"$outside"'"},
    "http": {"url": "http://127.0.0.1:3001/mcp"},
    "sse": {"url": "http://127.0.0.1:3002/sse"}}'
  for server in npx http sse; do
    node "$project/scripts/peers/use-everything.cjs" ./mcpbridge "$server"
  done
}

replicas() {
  cd "$scratch"
  mkdir root
  seq 20000 >root/numbers.txt
  cat >haproxy.cfg <<CONFIG
defaults
  mode http
  timeout connect 5s
  timeout client 2m
  timeout server 2m
listen mcp
  bind 127.0.0.1:8080
  balance roundrobin
  option httpchk GET /healthz
  server a 127.0.0.1:8081 check inter 200ms
  server b 127.0.0.1:8082 check inter 200ms
CONFIG
  export MCPBRIDGE_TOKEN=made-up-token
  ./mcpbridge --read-root root --http 8082 --audit-log b.jsonl &
  ./mcpbridge --read-root root --http 8081 --audit-log a.jsonl &
  local first=$!
  await_port 8081
  await_port 8082
  haproxy -q -f haproxy.cfg &
  await_port 8080
  node "$project/scripts/peers/page-under-load.cjs" http://127.0.0.1:8080/mcp root/numbers.txt "$first"
  wait "$first"
  grep -c cursor a.jsonl b.jsonl
  grep -q cursor a.jsonl && grep -q cursor b.jsonl
}

isolated_function everything
isolated_function replicas

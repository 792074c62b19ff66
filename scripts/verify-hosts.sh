#!/usr/bin/env bash
# Installs mcpbridge into real hosts and has each connect to it. Codex, driven by a mock
# model, then fetches a page, edits a file, runs a command and queries a database.
# The hosts are over a gigabyte to install, so CI does not run this.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

need_apt python3
need_npm @openai/codex@0.177.4 @google/gemini-cli@0.72.0 opencode-ai@1.19.5 openclaw@2026.9.6 @anthropic-ai/claude-code@2.1.358
new_scratch
build "$scratch/mcpbridge"
mkdir "$scratch/project"
echo draft >"$scratch/project/note.txt"
python3 -c 'import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript("CREATE TABLE places(city); INSERT INTO places VALUES (\"Lima\")")' "$scratch/places.db"

try_hosts() {
  cd "$scratch/project"
  node "$project/scripts/peers/mock-model.cjs" >../model.log &
  await_port 4020
  # As if Claude Code had been run here once, and the folder trusted.
  echo "{\"projects\": {\"$PWD\": {\"hasTrustDialogAccepted\": true}}}" >~/.claude.json
  for host in codex gemini opencode openclaw claude-code; do
    ../mcpbridge install "$host" --fs-root . --allow-shell --sqlite ../places.db --allow-host 127.0.0.1:4020
  done
  ../mcpbridge doctor

  says 'mcpbridge.*Connected' env GEMINI_CLI_TRUST_WORKSPACE=true gemini mcp list
  says 'mcpbridge.*connected' opencode mcp list
  says 'sqlite_query' openclaw mcp probe mcpbridge --json
  says 'mcpbridge.*Connected' claude mcp list
  says 'Validation passed' claude plugin validate "$project"
  says 'Validation passed' claude plugin validate "$project/packaging/claude-plugin"

  says 'Done\.' codex exec --skip-git-repo-check -m mock -c model_provider=mock \
    -c 'model_providers.mock={name="mock", base_url="http://127.0.0.1:4020/v1", wire_api="responses"}' \
    -c mcp_servers.mcpbridge.required=true -c 'mcp_servers.mcpbridge.default_tools_approval_mode="approve"' go
  for wanted in 'fetch_url gave.*High water is at \*\*noon' 'edit_file gave.*\+final' 'shell gave.*FINAL.*exit code: 0' 'sqlite_query gave.*Lima'; do
    says "$wanted" cat ../model.log
  done
}

isolated_function try_hosts

#!/usr/bin/env bash
# Has the official TypeScript SDK's client call web_search and fetch_url through the built binary.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

need_npm @modelcontextprotocol/sdk@1.32.3
new_scratch
build "$scratch/mcpbridge"
isolated node "$project/scripts/peers/sdk-client.cjs" "$scratch/mcpbridge"

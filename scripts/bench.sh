#!/usr/bin/env bash
# Times mcpbridge beside its peers and prints a Markdown table. Linux only.
# Usage: [MCPBRIDGE_TEST_DATA=DIR] scripts/bench.sh [-chart FILE] [SUITE...]
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

need_apt bubblewrap ripgrep
need_conda mcp-server-fetch
need_npm @modelcontextprotocol/server-filesystem@2026.8.31 @modelcontextprotocol/server-everything@2026.8.31 \
  @bytebase/dbhub@2.1.0 supergateway@4.0.0 defuddle@0.19.13
# Without its Node packages, mcp-server-fetch tries to install them on every call.
for readability in "$outside"/conda/lib/python3*/site-packages/readabilipy/javascript; do
  [ -d "$readability/node_modules" ] || npm install --prefix "$readability" --no-audit --no-fund --loglevel=error >&2
done

new_scratch
# Copied, as an installed binary is. The kernel maps a file that the linker has just
# written in larger pieces, which adds 2 MB of unused code to its resident size.
build "$scratch/linked"
cp "$scratch/linked" "$scratch/mcpbridge"
build "$scratch/bench" ./scripts/bench
build "$scratch/fixture" ./internal/testkit/fixture
isolated "$scratch/bench" -binary "$scratch/mcpbridge" -peers "$outside" -data "${MCPBRIDGE_TEST_DATA:-}" "$@"

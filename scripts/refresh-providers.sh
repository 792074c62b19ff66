#!/usr/bin/env bash
# Rewrites the embedded table of OpenAI-compatible providers from the models.dev catalog.
# Usage: scripts/refresh-providers.sh [API.JSON]   (default: download the live one)
# Read the diff before committing it: each line says where a user's key is sent.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

need_apt curl jq
new_scratch
catalog=${1:-$scratch/api.json}
[ $# -gt 0 ] || curl -fsSL --max-time 60 -o "$catalog" https://models.dev/api.json

{
  echo "# id, base URL, variables. Written by scripts/refresh-providers.sh from the models.dev catalog (MIT)."
  jq -r 'to_entries | sort_by(.key)[]
    | select(.value.npm == "@ai-sdk/openai-compatible" and .value.api)
    | [.key, .value.api, (.value.env | join(","))] | @tsv' "$catalog"
} >"$scratch/catalog.tsv"

count=$(grep -cv '^#' "$scratch/catalog.tsv" || true)
[ "$count" -ge 50 ] || { echo "only $count providers were found; has the catalog's format changed?" >&2; exit 1; }
cp "$scratch/catalog.tsv" "$project/agents/provider/catalog.tsv"
echo "wrote $count providers"

#!/usr/bin/env bash
# Runs agents in all four wire formats against aimock, a mock of the providers that others wrote.
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

need_apt curl jq
need_npm @copilotkit/aimock@1.44.0
new_scratch
build "$scratch/mcpbridge"
cd "$scratch"
mkdir agents

printf -- '---\ndescription: Knows the weather.\n---\nForecast.\n' >agents/forecaster.md
printf -- '---\ntools: forecaster\n---\nPlan.\n' >agents/planner.md
printf -- '---\noutput_schema: {type: object, properties: {count: {type: integer}}, required: [count]}\n---\nCount.\n' >agents/counter.md

# The first match wins, so a turn that needs a tool's result comes before the turn that calls the tool.
cat >fixtures.json <<'JSON'
{"fixtures": [
  {"match": {"userMessage": "Weather in Oslo"}, "response": {"content": "Snow"}},
  {"match": {"userMessage": "Weather in Rome"}, "response": {"content": "Sun"}},
  {"match": {"toolResultContains": "Sun"}, "response": {"content": "Go to Rome."}},
  {"match": {"userMessage": "Where to", "hasToolResult": false, "toolName": "forecaster"}, "response": {"toolCalls": [
    {"name": "forecaster", "arguments": {"task": "Weather in Oslo"}}, {"name": "forecaster", "arguments": {"task": "Weather in Rome"}}]}},
  {"match": {"toolResultContains": "not accepted"}, "response": {"toolCalls": [{"name": "submit_result", "arguments": {"count": 3}}]}},
  {"match": {"userMessage": "How many", "hasToolResult": false}, "response": {"toolCalls": [{"name": "submit_result", "arguments": {"count": "three"}}]}},
  {"match": {"userMessage": "Ramble"}, "response": {"content": "It began", "finishReason": "length"}},
  {"match": {"userMessage": "Locked"}, "response": {"error": {"message": "no", "type": "authentication_error"}, "status": 401}},
  {"match": {"userMessage": "Busy"}, "response": {"error": {"message": "later", "type": "rate_limit_error"}, "status": 429, "retryAfter": 600}}
]}
JSON

run_checks() {
  set -euo pipefail
  local url=http://127.0.0.1:4010 provider path
  llmock --port 4010 --fixtures fixtures.json --strict --log-level warn &
  curl -fs --retry 60 --retry-delay 1 --retry-connrefused -o /dev/null "$url/health"

  # expect AGENT TASK WANTED EXIT-CODE
  expect() {
    local output code=0
    output=$(./mcpbridge call "$1" task="$2" --tools= --agents ./agents --provider "$provider" --base-url "$url" --api-key test-key) || code=$?
    [[ $output == *"$3"* && $code == "$4" ]] || { echo "FAIL $provider, $2: exit $code, $output" >&2; exit 1; }
  }

  while read -r provider path; do
    expect planner "Where to" "Go to Rome." 0
    expect counter "How many" '{"count":3}' 0
    expect forecaster Ramble $'It began\n[cut off:' 1
    expect forecaster Locked "refused the key" 1
    expect forecaster Busy "asks to wait 10m0s" 1
    # The mock's own record shows that all nine requests took this format.
    curl -fs "$url/__aimock/journal" | jq -e --arg path "$path" '[.[] | select(.path | contains($path))] | length == 9' >/dev/null ||
      { echo "FAIL $provider: not nine requests to $path" >&2; exit 1; }
    echo "ok $provider $path"
  done <<<$'groq /v1/chat/completions\nopenai /v1/responses\nanthropic /v1/messages\ngemini :generateContent'
}

isolated bash -c "$(declare -f run_checks); run_checks"

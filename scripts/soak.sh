#!/usr/bin/env bash
# Runs the stress tests at full length: 200,000 mixed calls with cancellations, a killed
# mounted server and a slow reader; 500 SIGKILLs in each kind of write; and a full disk.
set -euo pipefail
cd "$(dirname "$0")/.."
MCPBRIDGE_TEST_CALLS=${MCPBRIDGE_TEST_CALLS:-200000} MCPBRIDGE_TEST_KILLS=${MCPBRIDGE_TEST_KILLS:-500} \
  go test -count=1 -timeout 30m -v -run 'Soak|Kills|Killed|FullDisk' ./e2e

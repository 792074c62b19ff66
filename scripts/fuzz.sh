#!/usr/bin/env bash
# Runs each fuzz target in turn. A failing input is saved under testdata/, where it becomes a test.
# Usage: scripts/fuzz.sh [TIME_FOR_EACH [PACKAGE...]]
set -euo pipefail
cd "$(dirname "$0")/.."
packages=("${@:2}")
failed=0
for package in $(go list "${packages[@]:-./...}"); do
  for target in $(go test -list '^Fuzz' "$package" | grep '^Fuzz' || true); do
    echo "== $package $target"
    go test -run '^$' -fuzz "^$target\$" -fuzztime "${1:-2m}" -fuzzminimizetime 1x "$package" | tail -n 12 || failed=1
  done
done
exit $failed

#!/usr/bin/env bash
# Writes what a release ships beside the binary: shell completions and third-party notices.
# Usage: scripts/release-files.sh FOLDER
set -euo pipefail
export CGO_ENABLED=0 LC_ALL=C
folder=$1

mkdir -p "$folder/completions"
for shell in bash zsh fish; do
  go run . completion "$shell" >"$folder/completions/mcpbridge.$shell"
done

linked_modules() {
  for system in linux darwin windows; do
    GOOS=$system go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' .
  done | sort -u
  echo "Go $(go env GOROOT)"
}

linked_modules | while read -r module source; do
  notices=$(find "$source/" -maxdepth 1 -type f \( -iname 'licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' -o -name 'PATENTS' \) | sort)
  [ -n "$notices" ] || { echo "$module has no licence file" >&2; exit 1; }
  while read -r notice; do
    printf '==== %s: %s ====\n\n%s\n\n' "$module" "${notice##*/}" "$(cat "$notice")"
  done <<<"$notices"
done >"$folder/THIRD_PARTY_NOTICES.txt"

cat >>"$folder/THIRD_PARTY_NOTICES.txt" <<'TEXT'
==== PDFium, which go-pdfium embeds as WebAssembly ====

PDFium is under the Apache License 2.0, whose text is given above for wazero. Its own notices,
and those of the libraries built into it, are at https://pdfium.googlesource.com/pdfium/.
TEXT

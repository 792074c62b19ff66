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

{
  cat <<'TEXT'
==== PDFium, which go-pdfium embeds as WebAssembly ====

The licences of PDFium, of the libraries built into it and of its compiler's runtime follow.
This software is based in part on the work of the FreeType Team (https://freetype.org),
and in part on the work of the Independent JPEG Group.

TEXT
  for licence in packaging/pdfium-licences/*.txt; do
    printf '==== PDFium: %s ====\n\n%s\n\n' "$(basename "$licence" .txt)" "$(cat "$licence")"
  done
} >>"$folder/THIRD_PARTY_NOTICES.txt"

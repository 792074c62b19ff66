#!/usr/bin/env bash
# After GoReleaser, adds to dist/ the Homebrew formula, the MCPB bundles and server.json.
# It needs jq and mcpb on PATH.
set -euo pipefail
version=$(jq -r .version dist/metadata.json)

source_archive=mcpbridge_${version}_source.tar.gz
stable="  url \"https://github.com/mcpbridge/mcpbridge/releases/download/v$version/$source_archive\"\\
  version \"$version\"\\
  sha256 \"$(sha256sum "dist/$source_archive" | cut -d' ' -f1)\""
sed "/^  homepage /a\\
$stable" packaging/homebrew/mcpbridge.rb >dist/mcpbridge.rb

jq --arg version "$version" '.version = $version | .packages[].identifier |= sub(":[^:]*$"; ":" + $version)' \
  packaging/server.json >dist/server.json

jq -r '.[] | select(.type == "Binary") | "\(.goos) \(.goarch) \(.path)"' dist/artifacts.json | while read -r system processor binary; do
  bundle=$(mktemp -d)
  mkdir "$bundle/server"
  cp "$binary" "$bundle/server/"
  cp LICENSE build/THIRD_PARTY_NOTICES.txt "$bundle/"
  jq --arg version "$version" --arg platform "${system/windows/win32}" --arg program "server/${binary##*/}" \
    '.version = $version | .compatibility.platforms = [$platform] | .server.entry_point = $program
     | .server.mcp_config.command = "${__dirname}/" + $program' packaging/mcpb/manifest.json >"$bundle/manifest.json"
  mcpb pack "$bundle" "dist/mcpbridge_${version}_${system}_$processor.mcpb" </dev/null >/dev/null
  rm -r "$bundle"
done
(cd dist && sha256sum -- *.mcpb >>checksums.txt)

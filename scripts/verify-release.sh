#!/usr/bin/env bash
# Builds a release from a clone of the last commit and runs the main job from each thing that
# it ships, outside the checkout. It needs root, and takes too long for CI.
# Usage: scripts/verify-release.sh [archives] [source] [images]
# shellcheck source=scripts/lib.sh
source "$(dirname "$0")/lib.sh"

need_apt jq curl python3
new_scratch
git clone -q "file://$project" "$scratch/clone"
mkdir "$scratch/site"
echo '<title>Tides</title><main><p>High water is at <b>noon</b>.</p></main>' >"$scratch/site/index.html"

fetch_request='{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"fetch_url","arguments":{"url":"http://127.0.0.1:8000/"}}}'
serve_site() {
  python3 -m http.server --bind 127.0.0.1 --directory "$scratch/site" 8000 >/dev/null 2>&1 &
  await_port 8000
}

# main_job REQUEST COMMAND...
main_job() {
  serve_site
  says 'High water is at \*\*noon' "${@:2}" --tools fetch,search --allow-host 127.0.0.1:8000 <<<"$1"
}

archives() {
  need_apt ruby file unzip
  need_conda goreleaser actionlint
  need_npm @anthropic-ai/mcpb@2.1.2
  cd "$scratch/clone"
  actionlint
  git remote set-url origin https://github.com/mcpbridge/mcpbridge.git
  goreleaser check
  goreleaser release --snapshot --clean
  cp dist/checksums.txt ../first-checksums.txt
  # Again, from another folder and at another time.
  cp -r . ../second
  (cd ../second && goreleaser release --snapshot --clean && diff dist/checksums.txt ../first-checksums.txt)
  scripts/release-extras.sh
  (cd dist && sha256sum --quiet --check checksums.txt)

  cd "$scratch"
  local processor
  processor=$(go env GOARCH)
  mkdir archive bundle
  tar -xzf clone/dist/*_linux_"$processor".tar.gz -C archive
  dpkg-deb --extract clone/dist/*_"$processor".deb deb
  unzip -q clone/dist/*_linux_"$processor".mcpb -d bundle
  says 'statically linked' file archive/mcpbridge
  says 'modernc.org/sqlite' cat archive/THIRD_PARTY_NOTICES.txt
  says 'PDFium: freetype' cat archive/THIRD_PARTY_NOTICES.txt
  for binary in archive/mcpbridge deb/usr/bin/mcpbridge bundle/server/mcpbridge; do
    isolated_function main_job "$fetch_request" "$scratch/$binary"
  done
  says 'passes' isolated mcpb validate bundle/manifest.json
  says 'Syntax OK' ruby -c clone/dist/mcpbridge.rb
  says 'passed' isolated ruby "$project/scripts/peers/formula-test.rb" clone/dist/mcpbridge.rb "$scratch/archive"
}

from_source() {
  (cd "$scratch/clone" && GOBIN=$scratch/installed CGO_ENABLED=0 go install .)
  isolated_function main_job "$fetch_request" "$scratch/installed/mcpbridge"

  mkdir "$scratch/own"
  cd "$scratch/own"
  # The manual's first program, in a module of its own.
  awk '/^```$/ && inside {exit} inside; /^```go$/ {inside = 1}' "$project/docs/go-api.md" >main.go
  go mod init example.com/own
  go mod edit -replace "$(cd ../clone && go list -m)=../clone"
  go mod tidy
  CGO_ENABLED=0 go build
  says '"text":"42"' isolated ./own <<<'{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"add","arguments":{"a":2,"b":40}}}'
}

# The containers share the script's own network namespace, which has only loopback.
run_images() {
  local run=(podman --root "$scratch/images" --runroot "$scratch/run" --storage-driver vfs --runtime runc --cgroup-manager cgroupfs
    run --rm -i --pull=never --network=host --ulimit nofile=1024:1024 --ulimit nproc=1024:1024)
  main_job "$1" "${run[@]}" mcpbridge
  says 'Stored' "${run[@]}" mcpbridge env set A_KEY=made-up
  says 'note.txt' "${run[@]}" mcpbridge call write_file path=note.txt content=x --fs-root .
  says '^65532' "${run[@]}" mcpbridge:shell call shell 'command=id -u' --allow-shell --fs-root .
  # With the Deployment's own arguments and restrictions.
  mapfile -t arguments < <(sed -n 's/^ *args: //p' "$project/packaging/kubernetes/mcpbridge.yaml" | jq -r '.[]')
  "${run[@]}" --read-only --cap-drop=all -e MCPBRIDGE_TOKEN=made-up-token mcpbridge "${arguments[@]}" --allow-host 127.0.0.1:8000 </dev/null &
  await_port 8080
  says '^ok' curl -sS http://127.0.0.1:8080/healthz
  says 'noon' curl -sS http://127.0.0.1:8080/mcp -H 'Host: mcpbridge.default.svc' -H 'Authorization: Bearer made-up-token' --json "$1"
}

images() {
  need_apt podman runc debootstrap
  need_conda buildah # Debian 12's ignores $BUILDPLATFORM
  local buildah=(buildah --root "$scratch/images" --runroot "$scratch/run" --storage-driver vfs) base
  # A local Debian stands in for both base images, so that no registry is needed.
  [ -d "$outside/debian" ] || { debootstrap --variant=minbase --include=ca-certificates bookworm "$outside/debian.new" && mv "$outside/debian"{.new,}; } >/dev/null
  base=$("${buildah[@]}" from scratch)
  "${buildah[@]}" add -q "$base" "$outside/debian" /
  "${buildah[@]}" config --env PATH=/usr/local/go/bin:/usr/bin:/bin --env GOMODCACHE=/modules --env GOCACHE=/cache --env GOPROXY=off "$base"
  "${buildah[@]}" commit -q --rm "$base" base
  cd "$scratch/clone"
  go mod download
  local bud=("${buildah[@]}" bud -q --pull-never --isolation chroot --ulimit nofile=1024:1024 --ulimit nproc=1024:1024 -f packaging/container/Containerfile
    -v "$(go env GOROOT):/usr/local/go" -v "$(go env GOMODCACHE):/modules" -v "$(go env GOCACHE):/cache"
    --build-arg GO_IMAGE=localhost/base --build-arg SHELL_IMAGE=localhost/base)
  "${bud[@]}" --target plain -t mcpbridge .
  "${bud[@]}" --target shell -t mcpbridge:shell .
  "${bud[@]}" --target plain --platform linux/amd64,linux/arm64 --manifest both .
  says 'arm64' "${buildah[@]}" manifest inspect both
  isolated_function run_images "$fetch_request"
}

[ $# -gt 0 ] || set -- archives source images
for part; do
  "${part/source/from_source}"
done

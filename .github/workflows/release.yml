name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: write
  packages: write

jobs:
  release:
    runs-on: ubuntu-latest
    env:
      GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}
    steps:
      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
      - uses: goreleaser/goreleaser-action@v6
        with:
          version: "~> v2"
          args: release --clean
      - name: Add the formula, the bundles and server.json
        run: |
          npm install --global @anthropic-ai/mcpb@2.1.2
          scripts/release-extras.sh
          gh release upload --clobber "$GITHUB_REF_NAME" dist/*.mcpb dist/mcpbridge.rb dist/server.json dist/checksums.txt
      - uses: docker/setup-buildx-action@v3
      - name: Push the images
        run: |
          echo "$GITHUB_TOKEN" | docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin
          image=ghcr.io/${GITHUB_REPOSITORY,,} version=${GITHUB_REF_NAME#v}
          build=(docker buildx build --push --platform "linux/amd64,linux/arm64" --build-arg "VERSION=$version" -f packaging/container/Containerfile)
          "${build[@]}" --target plain -t "$image:$version" -t "$image:latest" .
          "${build[@]}" --target shell -t "$image:$version-shell" -t "$image:shell" .

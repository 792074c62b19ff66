version: 2
project_name: mcpbridge

before:
  hooks:
    - scripts/release-files.sh build

builds:
  - env: [CGO_ENABLED=0]
    goos: [linux, darwin, windows]
    goarch: [amd64, arm64]
    # Nothing of the build machine or its clock reaches the output.
    flags: [-trimpath, -buildvcs=false]
    ldflags: ["-s -w -X {{ .ModulePath }}/internal/version.release={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    format_overrides:
      - {goos: windows, formats: [zip]}
    builds_info: {owner: root, group: root, mode: 0755, mtime: "{{ .CommitDate }}"}
    files:
      - {src: LICENSE, info: &text {owner: root, group: root, mode: 0644, mtime: "{{ .CommitDate }}"}}
      - {src: README.md, info: *text}
      - {src: build/THIRD_PARTY_NOTICES.txt, strip_parent: true, info: *text}
      - {src: build/completions/*, dst: completions, strip_parent: true, info: *text}

source:
  enabled: true
  name_template: "{{ .ProjectName }}_{{ .Version }}_source"
  prefix_template: "{{ .ProjectName }}-{{ .Version }}/"

nfpms:
  - formats: [deb]
    maintainer: The mcpbridge authors
    description: Web, file, shell and SQLite tools, agents and a gateway for MCP hosts
    homepage: https://github.com/mcpbridge/mcpbridge
    license: MIT
    section: devel
    recommends: [ca-certificates]
    mtime: "{{ .CommitDate }}"
    contents:
      - {src: LICENSE, dst: /usr/share/doc/mcpbridge/copyright}
      - {src: build/THIRD_PARTY_NOTICES.txt, dst: /usr/share/doc/mcpbridge/THIRD_PARTY_NOTICES.txt}
      - {src: build/completions/mcpbridge.bash, dst: /usr/share/bash-completion/completions/mcpbridge}
      - {src: build/completions/mcpbridge.zsh, dst: /usr/share/zsh/vendor-completions/_mcpbridge}
      - {src: build/completions/mcpbridge.fish, dst: /usr/share/fish/vendor_completions.d/mcpbridge.fish}

checksum:
  name_template: checksums.txt

changelog:
  disable: true

version: "2"
run:
  allow-parallel-runners: true
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    misspell:
      ignore-rules: [cancelled]
    nolintlint:
      require-explanation: true
      require-specific: true
    # Imports run one way: cli → builtins, agents, mount → bridge, sandbox.
    depguard:
      rules:
        start-up:
          files: ["!$test", "!**/internal/testkit/**", "!**/scripts/**"]
          deny:
            - {pkg: github.com/mark3labs/mcp-go/server, desc: its initialisers cost over half of the start-up budget}
            - {pkg: github.com/mark3labs/mcp-go/client, desc: it imports the server package}
        only-main-imports-cli:
          files: ["**/bridge/**", "**/builtins/**", "**/agents/**", "**/sandbox/**", "**/internal/**"]
          deny:
            - {pkg: github.com/mcpbridge/mcpbridge/internal/cli, desc: only main imports cli}
        below-the-features:
          files: ["**/bridge/**", "**/sandbox/**", "**/internal/**", "!**/internal/cli/**", "!$test"]
          deny:
            - {pkg: github.com/mcpbridge/mcpbridge/builtins, desc: only cli wires features together}
            - {pkg: github.com/mcpbridge/mcpbridge/agents, desc: only cli wires features together}
        bridge:
          files: ["**/bridge/*.go", "!$test"]
          deny:
            - {pkg: github.com/mcpbridge/mcpbridge/bridge/mount, desc: mount builds on bridge}
            - {pkg: github.com/mcpbridge/mcpbridge/sandbox, desc: policy is the tools' business}
        builtins:
          files: ["**/builtins/**", "!$test"]
          deny:
            - {pkg: github.com/mcpbridge/mcpbridge/agents, desc: features meet only through the call path}
            - {pkg: github.com/mcpbridge/mcpbridge/bridge/mount, desc: features meet only through the call path}
        agents:
          files: ["**/agents/**", "!$test"]
          deny:
            - {pkg: github.com/mcpbridge/mcpbridge/builtins, desc: features meet only through the call path}
            - {pkg: github.com/mcpbridge/mcpbridge/bridge/mount, desc: features meet only through the call path}
        sandbox:
          files: ["**/sandbox/**", "!$test"]
          deny:
            - {pkg: github.com/mcpbridge/mcpbridge/bridge, desc: sandbox knows nothing of MCP}
            - {pkg: github.com/mcpbridge/mcpbridge/internal/jsonrpc, desc: sandbox knows nothing of MCP}
            - {pkg: github.com/mark3labs/mcp-go, desc: sandbox knows nothing of MCP}
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0

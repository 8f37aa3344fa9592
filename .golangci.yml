version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocognit
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      # Imports run one way; docs/architecture.md draws the layers.
      rules:
        leaves:
          files: ["**/config/**", "**/internal/store/**", "!$test"]
          list-mode: lax
          deny:
            - { pkg: gateway/, desc: config and store import nothing of ours }
        edges:
          files: ["**/channels/**", "**/shell/**", "**/internal/agent/llm/**", "**/internal/tools/**", "!**/test/channeltest/**", "!$test"]
          list-mode: lax
          allow: [gateway/config, gateway/channels, gateway/shell, gateway/internal/tools, gateway/internal/agent/llm, gateway/internal/tools/python]
          deny:
            - { pkg: gateway/, desc: "adapters, runners, models and tools know nothing of policy, turns or SQL" }
            - { pkg: database/sql, desc: only the store speaks SQL }
        adapters:
          files: ["**/channels/**", "!**/test/channeltest/**", "!$test"]
          list-mode: lax
          allow: [gateway/config, gateway/channels]
          deny:
            - { pkg: gateway/, desc: an adapter only renders and reports }
        policy:
          files: ["**/routing/**", "**/approval/**", "**/internal/agent/**", "!$test"]
          list-mode: lax
          deny:
            - { pkg: gateway/internal/turn, desc: policy lies below turns }
            - { pkg: gateway/internal/outbox, desc: policy lies below delivery }
            - { pkg: gateway/internal/web, desc: policy lies below the control API }
            - { pkg: gateway/internal/ops/lint, desc: policy lies below lint }
        supervisor:
          files: ["!**/cmd/**", "!**/internal/app/supervisor/**", "!$test"]
          list-mode: lax
          deny:
            - { pkg: gateway/internal/app/supervisor, desc: only cmd starts the supervisor }
            - { pkg: gateway/internal/app/foreground, desc: only cmd runs the gateway without one }
        stand-ins:
          files: ["!**/test/sim/**", "!**/test/channeltest/**", "!$test"]
          list-mode: lax
          deny:
            - { pkg: gateway/test/sim, desc: stand-ins are for tests and benchmarks }
        slack:
          files: ["!**/channels/slack/**"]
          list-mode: lax
          deny:
            - { pkg: github.com/slack-go/slack, desc: only its adapter imports a platform's library }
        telegram:
          files: ["!**/channels/telegram/**"]
          list-mode: lax
          deny:
            - { pkg: github.com/go-telegram-bot-api, desc: only its adapter imports a platform's library }
        discord:
          files: ["!**/channels/discord/**"]
          list-mode: lax
          deny:
            - { pkg: github.com/bwmarrin/discordgo, desc: only its adapter imports a platform's library }
  exclusions:
    presets: [std-error-handling]
    rules:
      - { path: internal/web/html_, text: should not use dot imports }

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [gateway]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

run:
  allow-serial-runners: true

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
        domain:
          files: ["**/approval/**", "**/channels/**", "**/config/**", "**/routing/**", "**/shell/**", "!$test"]
          list-mode: lax
          deny:
            - { pkg: gateway/internal, desc: the domain knows nothing of the application }
            - { pkg: database/sql, desc: only the store speaks SQL }
        config:
          files: ["**/config/**", "!$test"]
          list-mode: lax
          allow: [gateway/config]
          deny:
            - { pkg: gateway/, desc: config imports nothing of ours }
        pure:
          files: ["**/approval/**", "**/routing/**", "!$test"]
          list-mode: lax
          allow: [gateway/shell$, gateway/shell/egress$, gateway/channels$, net/netip]
          deny:
            - { pkg: gateway/shell/, desc: policy has no runner behind it }
            - { pkg: gateway/channels/, desc: policy knows a platform by its traits }
            - { pkg: os, desc: policy is given the facts of the machine }
            - { pkg: net, desc: policy is given the facts of the machine }
        adapters:
          files: ["**/channels/**", "!$test"]
          list-mode: lax
          allow: [gateway/config, gateway/channels]
          deny:
            - { pkg: gateway/, desc: an adapter only renders and reports }
        edges:
          files: ["**/shell/**", "**/internal/agent/**", "**/internal/tools/**", "!$test"]
          list-mode: lax
          allow: [gateway/config, gateway/channels$, gateway/shell, gateway/internal/tools, gateway/internal/agent]
          deny:
            - { pkg: gateway/, desc: "runners, models and tools know nothing of policy, turns or SQL" }
        execute:
          files: ["**/internal/turn/**", "**/internal/inbox/**", "**/internal/web/**", "!$test"]
          list-mode: lax
          deny:
            - { pkg: gateway/shell/target, desc: only execute runs commands }
            - { pkg: gateway/shell/local, desc: only execute runs commands }
        supervisor:
          files: ["**/internal/**", "!**/internal/app/supervisor/**", "!$test"]
          list-mode: lax
          deny:
            - { pkg: gateway/internal/app/supervisor, desc: only cmd starts the supervisor }
            - { pkg: gateway/internal/app/foreground, desc: only cmd runs the gateway without one }
        stand-ins:
          files: ["!**/test/**", "!$test"]
          list-mode: lax
          deny:
            - { pkg: gateway/test, desc: stand-ins are for tests and benchmarks }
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

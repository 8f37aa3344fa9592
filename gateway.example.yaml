# Copy this to gateway.yaml, keep what you need, and check it with `gateway lint`.
# Every key is in docs/configuration.md. A saved change takes effect at once.
#
# Keep secrets out of this file: ${NAME} reads a variable, or a line of the
# gateway.env beside it (chmod 600), and {file:PATH} reads a file.

gateway:
  bind_host: 127.0.0.1 # the console and the control API
  port: 8765
  # workspace: /srv/gateway # where commands start, and all that they may write

agents:
  assistant: # the first agent answers unless a route names another
    model: gpt-6-luna # key from OPENAI_API_KEY; or anthropic/NAME, ollama/NAME
    instructions: |
      You help a small team look after its servers. Be brief, and say what you ran.
    tools: [] # such as read_file or web_crawl; see `gateway tools list --channel slack`

channels:
  # The team asks anywhere; the owner approves in their direct messages.
  slack:
    token: ${SLACK_BOT_TOKEN}
    app_token: ${SLACK_APP_TOKEN}
    owner_user_id: U0OWNER
    allow_shell: true
    auto_approve_shell: false
    approval_users: [U0OWNER]

  # One person, whose commands in direct messages run unasked, in the sandbox.
  telegram:
    token: ${TELEGRAM_BOT_TOKEN}
    owner_user_id: 123456789
    allow_shell: true
    auto_approve_shell: true

  # Anyone with a role asks; two on-call people approve in a channel of their own.
  discord:
    token: ${DISCORD_BOT_TOKEN}
    allowed_users: ["role:100000000000000001"]
    allow_shell: true
    auto_approve_shell: false
    approval_channel: 100000000000000002
    approval_users: ["role:100000000000000003"]
    approval_quorum: 2
    approval_timeout: 10m

# Rules match the words of each command. Deny comes first, then ask, then allow.
permissions:
  deny: ["rm -rf /", "shutdown *"]
  ask: ["kubectl delete *"]
  allow: ["uptime", "df *"]

# Commands write only to the workspace, and cannot read your home or this folder.
sandbox:
  # They reach these hosts, and ask about any other.
  hosts: [pypi.org, files.pythonhosted.org]
  # write: [/srv/app]
  # read: [~/.kube]
  # env: [KUBECONFIG]

# /disk in chat, and a tool for the model. Arguments arrive as "$@".
commands:
  disk:
    description: Show free disk space
    run: df -h "$@"
    ask: false

# schedules:
#   - name: morning
#     cron: 0 9 * * mon-fri
#     timezone: Europe/Berlin
#     channel: telegram
#     chat: 123456789
#     command: df -h

# mcp:
#   docs:
#     url: https://mcp.example.com
#     headers:
#       Authorization: Bearer ${DOCS_TOKEN}
#     trusted: [search]

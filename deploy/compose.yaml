#   docker compose -f deploy/compose.yaml run --rm gateway init
#   docker compose -f deploy/compose.yaml up -d

services:
  gateway:
    build: ..
    image: gateway:local
    restart: unless-stopped
    stop_grace_period: 90s # above gateway.drain_timeout plus 40 s
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    tmpfs: [/tmp]
    volumes:
      - config:/etc/gateway
      - state:/var/lib/gateway
      - workspace:/workspace
    # For the console and /metrics; the config then needs gateway.bind_host: 0.0.0.0.
    # ports: ["127.0.0.1:8765:8765"]
    logging:
      driver: local # which rotates

volumes:
  config:
  state:
  workspace:

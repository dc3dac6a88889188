# Dragon Head for a team, on one machine. docs/deploy.md is the manual.
# A variable that is named without a value is passed on from the shell or from .env.
name: dragon-head

x-build: &build
  context: ../..
  dockerfile: deploy/compose/Dockerfile
  network: ${BUILD_NETWORK:-default}
  args: [GOPROXY]

x-confined: &confined
  image: dragon-head:${IMAGE_TAG:-local}
  pull_policy: never
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  networks: [services]
  logging:
    driver: local # rotates

x-probe: &probe
  test: [CMD, dragon-head, health]
  interval: 5s
  timeout: 5s
  start_period: 60s

x-service: &service
  <<: *confined
  restart: unless-stopped
  stop_grace_period: 60s # more than serve.drain_seconds
  healthcheck: *probe
  depends_on:
    setup: { condition: service_completed_successfully }

x-environment: &environment
  NATS_URL: nats://nats:4222
  SERVE_HEALTH_ADDR: 127.0.0.1:8933
  DRAGON_HEAD_LOG:
  OTEL_EXPORTER_OTLP_ENDPOINT:
  OTEL_METRICS_EXPORTER: ${OTEL_METRICS_EXPORTER:-none} # Jaeger takes traces only

x-config: &config ${CONFIG_DIR:-./config}:/etc/dragon-head:ro

services:
  mcp-edge:
    <<: *service
    command: serve mcp-edge
    ports: ["127.0.0.1:${MCP_PORT:-8931}:8931"]
    environment:
      <<: *environment
      OTEL_SERVICE_NAME: mcp-edge
      MCP_HTTP_ADDR: :8931
      MCP_HTTP_TOKENS_FILE: ${MCP_HTTP_TOKENS_FILE-/keys/agents.tokens}
      MCP_HTTP_TOKENS:
    volumes: [*config, "mcp-edge-keys:/keys:ro"]

  browser:
    <<: *service
    image: dragon-head-browser:${IMAGE_TAG:-local}
    build: { <<: *build, target: browser }
    command: serve browser
    deploy:
      replicas: ${BROWSER_WORKERS:-1}
    networks: [browser]
    security_opt: ["no-new-privileges:true", "seccomp=chromium-seccomp.json"]
    environment:
      <<: *environment
      OTEL_SERVICE_NAME: browser
      VAULT_KEY_FILE: /vault-key/vault.key
      NAVIGATION_ALLOWED_ORIGINS:
      NAVIGATION_UPSTREAM_PROXY:
    volumes: [*config, "browser-keys:/keys:ro", "vault-key:/vault-key:ro", "packs:/var/lib/dragon-head/packs:ro"]
    # It stops first, so that its sessions can finish while the others still run.
    depends_on: [mcp-edge, policy, hitl, audit]

  policy:
    <<: *service
    command: serve policy
    environment:
      <<: *environment
      OTEL_SERVICE_NAME: policy
    volumes: [*config, "policy-keys:/keys:ro", "packs:/var/lib/dragon-head/packs:ro"]

  hitl:
    <<: *service
    command: serve hitl
    ports: ["127.0.0.1:${CONSOLE_PORT:-8932}:8932"]
    environment:
      <<: *environment
      OTEL_SERVICE_NAME: hitl
      CONSOLE_ADDR: :8932
      CONSOLE_URL: ${CONSOLE_URL:-http://127.0.0.1:${CONSOLE_PORT:-8932}}
      CONSOLE_TOKENS_FILE: ${CONSOLE_TOKENS_FILE-/keys/reviewers.tokens}
      CONSOLE_TOKENS:
      CONSOLE_OIDC_CLIENT_SECRET:
      APPROVAL_TEAMS_URL:
      APPROVAL_WEBHOOK_URL:
      APPROVAL_WEBHOOK_SECRET:
      HITL_BRIDGE_ENABLED:
      HITL_BRIDGE_BIND_ADDR: :8787
      HITL_BRIDGE_AUDIT_LOG: /var/lib/dragon-head/records/hitl-bridge-audit.ndjson
      SLACK_SIGNING_SECRET:
      SLACK_APP_TOKEN:
      SLACK_BOT_TOKEN:
      SLACK_CHANNEL:
    volumes: [*config, "hitl-keys:/keys:ro", "records:/var/lib/dragon-head/records", "archive:/var/lib/dragon-head/archive:ro"]

  audit:
    <<: *service
    command: serve audit
    environment:
      <<: *environment
      OTEL_SERVICE_NAME: audit
      AUDIT_CHECKPOINT_URL:
      AUDIT_SINK_AUTHORIZATION:
    volumes: [*config, "audit-keys:/keys:ro"]

  nats:
    <<: *service
    image: dragon-head-nats:${IMAGE_TAG:-local}
    build: { <<: *build, target: nats }
    command: --config /etc/nats/nats.conf
    networks: [services, browser]
    volumes: ["./nats.conf:/etc/nats/nats.conf:ro", "nats-keys:/etc/nats/keys:ro", "log:/var/lib/nats"]
    healthcheck:
      <<: *probe
      test: [CMD, nats-health]
    depends_on:
      keys: { condition: service_completed_successfully }

  # These two run to their end on every start.

  keys:
    <<: *confined
    build: { <<: *build, target: service }
    entrypoint: [tini, --, dragon-head-keys]
    networks: []
    network_mode: none
    volumes:
      - mcp-edge-keys:/volumes/keys/mcp-edge
      - browser-keys:/volumes/keys/browser
      - policy-keys:/volumes/keys/policy
      - hitl-keys:/volumes/keys/hitl
      - audit-keys:/volumes/keys/audit
      - operator-keys:/volumes/keys/operator
      - setup-keys:/volumes/keys/setup
      - vault-key:/volumes/keys/vault
      - nats-keys:/volumes/keys/nats

  setup:
    <<: *confined
    entrypoint: [tini, --, dragon-head, setup]
    command: stream
    environment:
      <<: *environment
      # No service sees both lists, so a token that is in both is refused here.
      MCP_HTTP_TOKENS:
      CONSOLE_TOKENS:
    volumes: [*config, "setup-keys:/keys:ro", "archive:/var/lib/dragon-head/archive"]
    depends_on:
      nats: { condition: service_healthy }

  # These two are for `docker compose run`.

  operator:
    <<: *confined
    profiles: [tools]
    command: --help
    environment:
      <<: *environment
      VAULT_KEY_FILE: /vault-key/vault.key
    volumes: [*config, "operator-keys:/keys:ro", "vault-key:/vault-key", "packs:/var/lib/dragon-head/packs", "archive:/var/lib/dragon-head/archive:ro"]

  tar:
    <<: *confined
    profiles: [tools]
    entrypoint: [tini, --, tar, --directory=/volumes, --file=-]
    tmpfs: ["/volumes/keys:uid=10001,gid=10001", "/volumes/data:uid=10001,gid=10001"] # tar sets their times
    networks: []
    network_mode: none
    logging:
      driver: none # its output is the backup
    volumes:
      - mcp-edge-keys:/volumes/keys/mcp-edge
      - browser-keys:/volumes/keys/browser
      - policy-keys:/volumes/keys/policy
      - hitl-keys:/volumes/keys/hitl
      - audit-keys:/volumes/keys/audit
      - operator-keys:/volumes/keys/operator
      - setup-keys:/volumes/keys/setup
      - vault-key:/volumes/keys/vault
      - nats-keys:/volumes/keys/nats
      - log:/volumes/data/log
      - archive:/volumes/data/archive
      - packs:/volumes/data/packs
      - records:/volumes/data/records

  demo:
    <<: *confined
    profiles: [demo]
    command: demo --site :8080
    networks: [browser]
    healthcheck:
      <<: *probe
      test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/8080"]

  jaeger:
    <<: *confined
    profiles: [jaeger]
    image: jaegertracing/jaeger:2.12.0
    pull_policy: missing
    init: true
    user: "10001"
    ports: ["127.0.0.1:${JAEGER_PORT:-16686}:16686"]
    networks: [services, browser]

networks:
  services:
  browser:

volumes:
  log:
  archive:
  packs:
  records:
  mcp-edge-keys:
  browser-keys:
  policy-keys:
  hitl-keys:
  audit-keys:
  operator-keys:
  setup-keys:
  nats-keys:
  vault-key:

# Built from the repository's root. The targets are service (the default), browser and nats.

FROM golang:1.26-bookworm AS build
ARG GOPROXY
ENV CGO_ENABLED=0 GOWORK=off
WORKDIR /src
COPY go.mod go.sum ./
COPY cmd cmd
COPY pkg pkg
COPY internal internal
COPY services services
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    go build -trimpath -o /dragon-head ./cmd/dragon-head

FROM debian:bookworm-slim AS base
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates tini \
    && rm -rf /var/lib/apt/lists/*
# A new volume takes the owner of the folder that it is first mounted on, so each mount point is made here.
RUN useradd --uid 10001 --user-group --home-dir /tmp --no-create-home dragon-head \
    && install -d -o dragon-head -g dragon-head -m 700 /keys /vault-key /var/lib/nats /etc/nats/keys /volumes/keys /volumes/data \
    && for dir in /var/lib/dragon-head/archive /var/lib/dragon-head/packs /var/lib/dragon-head/records; do \
        install -d -o dragon-head -g dragon-head -m 700 "$dir" "/volumes/data/${dir##*/}"; done \
    && for dir in data/log keys/mcp-edge keys/browser keys/policy keys/hitl keys/audit keys/operator keys/setup keys/vault keys/nats; do \
        install -d -o dragon-head -g dragon-head -m 700 "/volumes/$dir"; done \
    && ln -s /tmp /var/lib/dragon-head/wasm-cache
ENV XDG_CONFIG_HOME=/etc DRAGON_HEAD_HOME=/var/lib/dragon-head DRAGON_HEAD_KEYS=/keys
WORKDIR /etc/dragon-head
ENTRYPOINT ["tini", "--", "dragon-head"]

FROM base AS browser
RUN apt-get update \
    && apt-get install -y --no-install-recommends chromium-headless-shell fonts-liberation \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /dragon-head /usr/local/bin/
USER 10001:10001

# NATS's own image has no shell for a health check, and no folder that an ordinary user may write to.
FROM base AS nats
COPY --from=nats:2.15 /nats-server /usr/local/bin/
COPY --chmod=755 deploy/compose/nats-health.sh /usr/local/bin/nats-health
USER 10001:10001
ENTRYPOINT ["tini", "--", "nats-server"]

FROM base AS service
COPY --from=build /dragon-head /usr/local/bin/
COPY --chmod=755 deploy/compose/keys.sh /usr/local/bin/dragon-head-keys
USER 10001:10001

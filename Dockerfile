ARG BUILDER=golang:1.26-bookworm
ARG RUNTIME=debian:bookworm-slim

FROM ${BUILDER} AS build
WORKDIR /src
COPY . .
ARG VERSION=
RUN CGO_ENABLED=0 go build -ldflags "-s -w -X main.release=${VERSION}" -o /gateway ./cmd/gateway

FROM ${RUNTIME}
# Add what your commands need. Leave it empty for a base that has bash, tini and certificates.
ARG PACKAGES="bash ca-certificates tini"
RUN if [ -n "${PACKAGES}" ]; then \
      apt-get update && apt-get install -y --no-install-recommends ${PACKAGES} && rm -rf /var/lib/apt/lists/*; \
    fi
RUN echo 'gateway:x:10001:10001::/var/lib/gateway:/bin/bash' >>/etc/passwd \
 && echo 'gateway:x:10001:' >>/etc/group \
 && install -d -m 0700 -o 10001 -g 10001 /etc/gateway /var/lib/gateway /workspace
COPY --from=build /gateway /usr/local/bin/gateway

ENV STATE_DIRECTORY=/var/lib/gateway GATEWAY_PROJECT_ROOT=/workspace
USER 10001:10001
WORKDIR /etc/gateway
VOLUME /var/lib/gateway /workspace
HEALTHCHECK --interval=30s --timeout=10s --start-period=10s CMD ["gateway", "status"]
# tini reaps whatever is orphaned in the container.
ENTRYPOINT ["tini", "--", "gateway"]
CMD ["start"]

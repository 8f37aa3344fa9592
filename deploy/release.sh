#!/bin/sh
# Builds a static binary for each target, and a .deb for each Linux one.
#
#   deploy/release.sh 1.2.0
#
# TARGETS, DIST (the output folder) and BUILD_FLAGS override the defaults below.
set -eu

case ${1-} in
  [0-9]* | v[0-9]*) VERSION=${1#v} ;;
  *) echo "usage: $0 VERSION, such as 1.2.0" >&2; exit 2 ;;
esac
root=$(cd "$(dirname "$0")/.." && pwd)
mkdir -p "${DIST:=$root/dist}"
DIST=$(cd "$DIST" && pwd)
: "${TARGETS:=linux/amd64 linux/arm64 darwin/arm64}" "${BUILD_FLAGS=-trimpath}"
STAGE=$(mktemp -d)
trap 'rm -rf "$STAGE"' EXIT
export VERSION STAGE CGO_ENABLED=0
cd "$root"

binary() { echo "$DIST/gateway_${VERSION}_${1%/*}_${1#*/}"; }

# The host's own binary is always built, since it writes the completions.
host=$(go env GOHOSTOS)/$(go env GOHOSTARCH)
for target in $(printf '%s\n' $host $TARGETS | sort -u); do
  GOOS=${target%/*} GOARCH=${target#*/} go build $BUILD_FLAGS \
    -ldflags "-s -w -X main.release=$VERSION" -o "$(binary "$target")" ./cmd/gateway
done
for shell in bash zsh fish; do
  "$(binary "$host")" completion $shell >"$STAGE/$shell"
done

for target in $TARGETS; do
  [ "${target%/*}" = linux ] || continue
  ARCH=${target#*/} BINARY=$(binary "$target") go run github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0 \
    package --config deploy/deb/nfpm.yaml --packager deb --target "$DIST"
done
ls "$DIST"

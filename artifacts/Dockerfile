# Run this command from the root of the repository:
#   docker build -f artifacts/Dockerfile --build-arg VERSION="$(git describe --tags --always)" -t convoy .
# `make image` builds the same image without Docker. If you change this file, make the same change in
# pkg/internal/dev/packaging/pack.
ARG GO_IMAGE=golang:1.26
FROM --platform=$BUILDPLATFORM $GO_IMAGE AS build
ARG TARGETARCH
ARG VERSION=unknown
WORKDIR /src
COPY go.mod go.sum ./
COPY cmd cmd
COPY pkg pkg
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    rm -r cmd/convoy-sandbox && \
    CGO_ENABLED=0 GOARCH=$TARGETARCH go build -o /image/bin/ \
      -ldflags "-s -w -X $(go list -m)/pkg/internal/util/version.version=$VERSION" ./cmd/convoy-* && \
    install -D -m 644 -t /image/etc/ssl/certs /etc/ssl/certs/ca-certificates.crt && \
    install -d -m 1777 /image/tmp

FROM scratch
COPY --from=build /image/ /
ENV PATH=/bin
USER 65532:65532

# Everything that these targets fetch or build is stored in bin/, dist/, .cache/ and Go's own caches.

export CGO_ENABLED := 0

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
IMAGE ?= localhost/convoy:dev
ARCH ?= $(shell go env GOARCH)
SERVER_PLATFORMS ?= linux/amd64 linux/arm64
PLUGIN_PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
FUZZTIME ?= 30s
FAULTS ?= 200
E2E := /pkg/internal/dev/e2e

.PHONY: build image dist demo sandbox test test-unit test-install test-dist fuzz chaos bench bench-scale bench-shards bench-page screenshots generate verify clean help

build: ## Put convoy's programs, and what the sandbox needs, in bin/
	@hack/build-programs.sh '$(VERSION)'
	@hack/get-kubernetes.sh
	@hack/get-node-tools.sh || echo "No container runtime: the sandbox will simulate its node"

image: ## Write the image IMAGE for ARCH to dist/convoy-image.tar, without Docker
	@hack/build-image.sh '$(VERSION)' '$(IMAGE)' '$(ARCH)'

dist: ## Write archives for SERVER_PLATFORMS and PLUGIN_PLATFORMS, and their checksums, to dist/
	@hack/build-dist.sh '$(VERSION)' '$(SERVER_PLATFORMS)' '$(PLUGIN_PLATFORMS)'

demo: build ## Deploy an example in a sandbox, and show its hooks at work
	@hack/demo.sh

sandbox: build ## Run the demo, and leave its cluster running
	@hack/demo.sh --keep

test-unit: ## Run the unit tests with the race detector; needs no cluster
	@hack/test-unit.sh

# Go's test cache cannot see that the end-to-end tests depend on the programs in bin/.
test: test-unit build ## Run the unit and end-to-end tests
	@hack/get-helm.sh
	go test $$(go list ./... | grep -v $(E2E))
	go test -count=1 -timeout=20m .$(E2E)/...
	@command -v chromium >/dev/null || echo "The tests of the web page were skipped, because chromium is not on the PATH"

test-install: build image ## Install, upgrade and uninstall the chart on a real node; needs root on Linux
	@hack/get-helm.sh
	go test -count=1 -timeout=20m -v .$(E2E)/install -args -archive='$(CURDIR)/dist/convoy-image.tar' -image='$(IMAGE)'

test-dist: build ## Run the demo outside the checkout, from an archive and from go install of the last commit
	@hack/test-dist.sh '$(VERSION)'

fuzz: ## Run each fuzz target for FUZZTIME
	@hack/fuzz.sh '$(FUZZTIME)'

chaos: build ## Inject FAULTS faults while 50 Releases change in three shards; SEED=N repeats a schedule
	go test -count=1 -timeout=0 -v .$(E2E)/chaos -args -releases=50 -faults=$(FAULTS) -every-event -seed=$(or $(SEED),0)

bench: build ## Time convoy, Helm and a plain client on small and large charts, and convoy under load; needs Linux
	@hack/get-helm.sh
	@go run ./pkg/internal/dev/bench $(BENCH_FLAGS) chain large busy commit peers

bench-scale: build ## Measure convoy with thousands of Releases, and of objects; needs Linux
	@go run ./pkg/internal/dev/bench $(BENCH_FLAGS) growth thousand policy objects fleet

bench-shards: build ## Measure 1,000 and 10,000 Releases with four shards, two API servers and three members of etcd; needs Linux
	@go run ./pkg/internal/dev/bench $(BENCH_FLAGS) shards

bench-page: build ## Measure the web page with 1,000 Releases, 5,000 objects and a large log; needs chromium, and root on Linux
	@go run ./pkg/internal/dev/bench $(BENCH_FLAGS) page

screenshots: build ## Regenerate the pictures of the web page in docs/images; needs chromium, and root on Linux
	@hack/update-screenshots.sh

generate: ## Regenerate protobuf, the deep copies, the OpenAPI definitions, the clientset and the API reference
	hack/update-codegen.sh
	hack/update-api-docs.sh

verify: ## Check formatting, modules, generated code and lint
	hack/verify-gofmt.sh
	hack/verify-modules.sh
	hack/verify-codegen.sh
	hack/verify-api-docs.sh
	go vet ./...
	hack/verify-lint.sh

clean: ## Remove everything that was built or fetched
	rm -rf bin dist .cache

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-13s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

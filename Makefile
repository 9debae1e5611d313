# Everything that these targets fetch or build goes to bin/, .cache/ and Go's own caches.

export CGO_ENABLED := 0

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null)
E2E := /pkg/internal/e2e

.PHONY: build demo sandbox test chaos generate verify clean help

build: ## Put convoy's programs, and what the sandbox needs, in bin/
	@hack/build-programs.sh '$(VERSION)'
	@hack/get-kubernetes.sh
	@hack/get-node-tools.sh || echo "No container runtime: the sandbox will simulate its node"

demo: build ## Deploy an example in a sandbox, and show its hooks at work
	@hack/demo.sh

sandbox: build ## Run the demo, and leave its cluster up to play with
	@hack/demo.sh --keep

# Go's test cache cannot see that the end-to-end tests depend on the programs in bin/.
test: build ## Run the unit and end-to-end tests
	go test $$(go list ./... | grep -v $(E2E))
	go test -count=1 -timeout=20m .$(E2E)/...

chaos: build ## Kill convoy's programs 200 times while 50 Releases change; SEED=N repeats a schedule
	go test -count=1 -timeout=40m -v .$(E2E)/chaos -args -releases=50 -kills=200 -seed=$(or $(SEED),0)

generate: ## Regenerate the deep copies, the OpenAPI definitions and the clientset
	hack/update-codegen.sh

verify: ## Check formatting, modules, generated code and lint
	hack/verify-gofmt.sh
	hack/verify-modules.sh
	hack/verify-codegen.sh
	go vet ./...
	hack/verify-lint.sh

clean: ## Remove all that was built or fetched
	rm -rf bin .cache

help: ## List these targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-10s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

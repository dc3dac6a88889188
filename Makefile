# PKGS narrows test, cover and lint-go, as in: make test PKGS=./services/policy/...
# The pattern "work" means every module in go.work.
PKGS ?= work
# PAGES is the folder that bench and bench-tokens measure. With KEEP, bench-tokens keeps the results in that folder.
PAGES ?= bench/pages
# ONLY narrows bench to some of the pages. With CHART, it draws the results in that SVG file.
ONLY ?= *.html
# APPS narrows test-judgement, as in: make test-judgement APPS="gitea django"
APPS ?= django gitea jupyterlab mediawiki nodered wordpress
# SEED orders the faults of test-faults and test-kills, and picks their moments and victims.
SEED ?= 1
# PREVIOUS is the commit of the release from which test-upgrade starts.
PREVIOUS ?= 5defb97
# TARGETS narrows dist, as in: make dist TARGETS="linux/amd64 darwin/arm64"
TARGETS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64 windows/arm64
# VERSION is what dist calls the release.
VERSION ?= 0.0.0-devel

GOLANGCI_VERSION := v2.15.0
TOOLS := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/dragon-head-tools
GOLANGCI := $(TOOLS)/golangci-lint-$(GOLANGCI_VERSION)/golangci-lint
NODE := $(TOOLS)/node-22

# gofmt and golangci-lint take directories, not package patterns.
PKG_DIRS = go list -f '{{.Dir}}' $(PKGS)

.PHONY: build dist docs demo test test-race cover test-apps test-clients test-logins test-platforms test-judgement test-dist test-faults test-faults-short test-upgrade test-kills test-scale compose-test k8s-test bench bench-load bench-tokens bench-jobs bench-size bench-log lint lint-go lint-js lint-workflows chromium

build:
	CGO_ENABLED=0 go build -trimpath -o bin/ ./cmd/...

docs:
	go test -run TestDocs ./internal/config ./internal/toolspec ./internal/testkit/manual ./pkg/events ./cmd/internal/cli -update

dist:
	CGO_ENABLED=0 go run -trimpath ./packaging/dist -version "$(VERSION)" $(TARGETS)

demo: chromium build
	bin/dragon-head demo

# With -count=1, because the test cache cannot see that the binaries which e2e builds have changed.
GO_TEST = RAPID_SEED=$${RAPID_SEED:-1} RAPID_NOFAILFILE=true CGO_ENABLED=1 go test -count=1
# The race detector doubles the end-to-end suite's time, so test gives it only the tests of things that happen at once.
RACY = Racing|Escapes|Heartbeats|Takeover|Killed|OnceToo|ASlowWrite|ThroughAServiceWorker

test: chromium
	@scripts/ensure-test-tools
	go list $(PKGS) | sed '/\/e2e$$/d' | $(subst go test,xargs -r go test,$(GO_TEST)) -race -timeout 20m
	if go list $(PKGS) | grep -q '/e2e$$'; then $(GO_TEST) -timeout 25m ./e2e && $(GO_TEST) -race -timeout 15m -run '$(RACY)' ./e2e; fi

test-race: chromium
	@scripts/ensure-test-tools
	$(GO_TEST) -race -timeout 60m $(PKGS)

cover: chromium
	@scripts/ensure-test-tools
	RAPID_SEED=$${RAPID_SEED:-1} RAPID_NOFAILFILE=true PKGS="$(patsubst work,./...,$(PKGS))" scripts/cover $(TESTFLAGS)

test-apps: chromium tools/js/node_modules/.package-lock.json $(foreach app,react widgets playwright mcp provider,e2e/apps/testdata/$(app)/node_modules/.package-lock.json)
	@scripts/ensure-django
	@scripts/ensure-gitea "$(TOOLS)/gitea"
	@scripts/ensure-jupyterlab "$(TOOLS)/jupyterlab"
	@scripts/ensure-node "$(NODE)"
	PATH="$(NODE)/bin:$$PATH" go test -tags apps -count=1 $(TESTFLAGS) ./e2e/apps

# Runs Gemini CLI, Codex, the MCP Inspector and the TypeScript SDK. They need no account, and reach nothing outside.
test-clients: chromium $(foreach dir,clients/testdata apps/testdata/mcp,e2e/$(dir)/node_modules/.package-lock.json)
	@scripts/ensure-node "$(NODE)"
	PATH="$(NODE)/bin:$$PATH" go test -tags clients -count=1 -timeout 20m $(TESTFLAGS) ./e2e/clients
	PATH="$(NODE)/bin:$$PATH" go test -tags apps -count=1 -run TypeScript ./e2e/apps

# Signs in with a full Chromium on a display of its own. Needs Linux.
test-logins: chromium
	@scripts/ensure-desktop
	go test -tags logins -count=1 $(TESTFLAGS) ./e2e/logins

# Runs the arm64 build under qemu-user and the Windows build under Wine. Needs Linux on amd64.
test-platforms: chromium
	@scripts/ensure-emulators
	go test -tags platforms -count=1 -timeout 30m $(TESTFLAGS) ./e2e/platforms

# Measures the default rules on real applications, which it installs. Needs Debian and micromamba.
test-judgement: chromium
	@for app in sqlite $(APPS); do scripts/ensure-$$app "$(TOOLS)/$$app" || exit; done
	APPS="$(APPS)" go test -tags judgement -count=1 -v -timeout 60m $(TESTFLAGS) ./e2e/judgement

# These three need Linux. To narrow the first: TESTFLAGS="-run Partitions -faults leader"
test-faults: chromium
	@scripts/ensure-nftables
	go test -tags faults -count=1 -v -timeout 60m ./e2e/faults -run Survives -seed $(SEED) $(TESTFLAGS)

test-faults-short: chromium
	@scripts/ensure-nftables
	go test -tags faults -count=1 -v -timeout 15m ./e2e/faults -run KillsAndFreezes -short -seed $(SEED)

test-upgrade: chromium
	@scripts/ensure-nftables
	@scripts/ensure-release $(PREVIOUS) "$(TOOLS)/release-$(PREVIOUS)"
	go test -tags faults -count=1 -v -timeout 30m ./e2e/faults -run Upgrade -seed $(SEED) -previous "$(TOOLS)/release-$(PREVIOUS)/dragon-head" $(TESTFLAGS)

# Holds 5,000 sessions open on three NATS servers, with no browser. For another number: TESTFLAGS="-args -sessions 1000"
test-scale:
	go test -tags scale -count=1 -v -timeout 30m ./e2e/scale $(TESTFLAGS)

# Installs the last commit in each way that a user can. Needs git, npm and curl.
test-dist: chromium
	CGO_ENABLED=0 go test -trimpath -tags dist -count=1 -v -timeout 30m $(TESTFLAGS) ./e2e/dist

test-kills: chromium
	go test -count=1 -v -timeout 30m -run HoweverTheServerIsKilled ./e2e -kills 200 -kill-seed $(SEED)

# Needs Docker with Compose.
compose-test:
	go test -tags deploy -count=1 -v -timeout 30m -run Compose ./e2e/deploy

# Needs etcd, kube-apiserver and kubectl on PATH, and no cluster.
k8s-test:
	go test -tags deploy -count=1 -v -timeout 10m -run Kubernetes ./e2e/deploy

bench-log: chromium
	go test -run '^$$' -bench LargeLog -benchtime 1x -timeout 30m ./e2e

bench: chromium build bench/js/node_modules/.package-lock.json
	go run ./bench/cmd/speed -pages "$(PAGES)" -only "$(ONLY)" -chart "$(CHART)"

bench-load: chromium build
	go run ./bench/cmd/load

bench-tokens: chromium build bench/js/node_modules/.package-lock.json
	go run ./bench/cmd/tokens -pages "$(PAGES)" -keep "$(KEEP)"

# Installs Gitea and MediaWiki, as test-judgement does. To print every call and result: TESTFLAGS="-args -calls"
bench-jobs: chromium build bench/js/node_modules/.package-lock.json
	@for app in sqlite gitea mediawiki; do scripts/ensure-$$app "$(TOOLS)/$$app" || exit; done
	go test -tags apps -count=1 -v -timeout 30m ./bench/jobs $(TESTFLAGS)

bench-size: chromium build
	go run ./bench/cmd/size

lint: lint-go lint-js

lint-go: $(GOLANGCI)
	@files=$$($(PKG_DIRS) | tr '\n' '\0' | xargs -0 "$$(go env GOROOT)/bin/gofmt" -l) && \
		if [ -n "$$files" ]; then printf 'run gofmt -w on:\n%s\n' "$$files"; exit 1; fi
	go vet -tags apps,clients,deploy,dist,faults,judgement,logins,platforms,scale $(PKGS)
	$(PKG_DIRS) | tr '\n' '\0' | xargs -0 "$(GOLANGCI)" run

lint-js: tools/js/node_modules/.package-lock.json
	scripts/lint-js

# Needs actionlint, shellcheck and zizmor on PATH.
lint-workflows:
	actionlint
	zizmor --offline .github
	shellcheck packaging/install.sh

chromium:
	@scripts/ensure-chromium

$(GOLANGCI):
	GOBIN="$(@D)" go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(GOLANGCI_VERSION)

%/node_modules/.package-lock.json: %/package.json %/package-lock.json
	cd $* && npm ci --ignore-scripts --no-audit --no-fund

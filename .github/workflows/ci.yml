name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions: {}

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          check-latest: true
      - name: Let Chromium's sandbox have user namespaces
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run

  clients:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
      - name: Let Chromium's sandbox have user namespaces
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - uses: mamba-org/setup-micromamba@v2
      - run: make test-clients

  # Both kinds of runner come with Chrome and Edge.
  other-platforms:
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        os: [macos-15, windows-2025]
    defaults:
      run:
        shell: bash
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
      - run: go build -o bin/ ./cmd/...
      - run: bin/dragon-head self-test
      - run: bin/dragon-head demo
      - run: go test ./cmd/internal/mcpclient
      - if: runner.os == 'Windows'
        run: go test ./services/browser/internal/chromium/launch
      - if: runner.os == 'Windows'
        run: bin/dragon-head demo
        env:
          CHROME_PATH: C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe

  workflows:
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
          cache: false
      - run: go install github.com/rhysd/actionlint/cmd/actionlint@v1.7.12
      - run: pipx install zizmor==1.23.1
      - run: make lint-workflows

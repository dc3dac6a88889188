name: Security

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "17 4 * * 1" # a new advisory needs no new commit

permissions: {}

jobs:
  govulncheck:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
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
      - run: go run golang.org/x/vuln/cmd/govulncheck@latest ./...

  codeql:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
      security-events: write # to upload the findings
    strategy:
      fail-fast: false
      matrix:
        include:
          - { language: go, build: manual }
          - { language: javascript-typescript, build: none }
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        if: matrix.language == 'go'
        with:
          go-version: "1.26"
          cache: false # CodeQL sees only what is compiled
      - uses: github/codeql-action/init@v4
        with:
          languages: ${{ matrix.language }}
          build-mode: ${{ matrix.build }}
      - run: go build ./...
        if: matrix.language == 'go'
      - uses: github/codeql-action/analyze@v4
        with:
          category: /language:${{ matrix.language }}

  dependency-review:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-24.04
    timeout-minutes: 10
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/dependency-review-action@v4

  images:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
    strategy:
      fail-fast: false
      matrix:
        target: [service, browser, nats]
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - run: docker build --file deploy/compose/Dockerfile --target "$TARGET" --tag "dragon-head:$TARGET" .
        env:
          TARGET: ${{ matrix.target }}
      - uses: aquasecurity/trivy-action@v0.36.0
        with:
          image-ref: dragon-head:${{ matrix.target }}
          severity: HIGH,CRITICAL
          ignore-unfixed: true
          exit-code: "1"

version: "2"

run:
  allow-parallel-runners: true
  build-tags: [apps, clients, deploy, dist, faults, judgement, logins, platforms, scale]

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bidichk
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - gosec
    - nolintlint
    - revive
    - unconvert
    - wastedassign
  settings:
    depguard:
      # Services meet only in pkg/events. In lax mode the longer prefix wins,
      # so each service may import itself and no other.
      rules:
        audit:
          list-mode: lax
          files: ["${config-path}/services/audit/**"]
          allow: [github.com/dragonhead/dragon-head/services/audit]
          deny: &services
            - pkg: github.com/dragonhead/dragon-head/services
              desc: no service imports another, and shared code imports none; use pkg/events
        browser:
          list-mode: lax
          files: ["${config-path}/services/browser/**"]
          allow: [github.com/dragonhead/dragon-head/services/browser]
          deny: *services
        # The browser's folders import only downwards: session, tools, calls, guard, page, chromium.
        # debugger stands beside session, and result, document, tasks and wake below them all.
        browser-session:
          list-mode: lax
          files: ["${config-path}/services/browser/internal/session/**"]
          deny:
            - {pkg: github.com/dragonhead/dragon-head/services/browser/internal/debugger, desc: see Source in docs/architecture.md}
        browser-tools:
          list-mode: lax
          files: ["${config-path}/services/browser/internal/tools/**"]
          deny:
            - {pkg: github.com/dragonhead/dragon-head/services/browser/internal/session, desc: see Source in docs/architecture.md}
            - {pkg: github.com/dragonhead/dragon-head/services/browser/internal/debugger, desc: see Source in docs/architecture.md}
        browser-calls:
          list-mode: lax
          files: ["${config-path}/services/browser/internal/calls/**"]
          deny:
            - {pkg: github.com/dragonhead/dragon-head/services/browser/internal/session, desc: see Source in docs/architecture.md}
            - {pkg: github.com/dragonhead/dragon-head/services/browser/internal/tools, desc: see Source in docs/architecture.md}
            - {pkg: github.com/dragonhead/dragon-head/services/browser/internal/debugger, desc: see Source in docs/architecture.md}
        browser-guard:
          list-mode: lax
          files: ["${config-path}/services/browser/internal/guard/**"]
          deny:
            - {pkg: github.com/dragonhead/dragon-head/services/browser/internal/session, desc: see Source in docs/architecture.md}
            - {pkg: github.com/dragonhead/dragon-head/services/browser/internal/tools, desc: see Source in docs/architecture.md}
            - {pkg: github.com/dragonhead/dragon-head/services/browser/internal/calls, desc: see Source in docs/architecture.md}
            - {pkg: github.com/dragonhead/dragon-head/services/browser/internal/debugger, desc: see Source in docs/architecture.md}
        browser-page:
          list-mode: lax
          files: ["${config-path}/services/browser/internal/page/**"]
          deny:
            - {pkg: github.com/dragonhead/dragon-head/services/browser/internal/session, desc: see Source in docs/architecture.md}
            - {pkg: github.com/dragonhead/dragon-head/services/browser/internal/tools, desc: see Source in docs/architecture.md}
            - {pkg: github.com/dragonhead/dragon-head/services/browser/internal/calls, desc: see Source in docs/architecture.md}
            - {pkg: github.com/dragonhead/dragon-head/services/browser/internal/guard, desc: see Source in docs/architecture.md}
            - {pkg: github.com/dragonhead/dragon-head/services/browser/internal/debugger, desc: see Source in docs/architecture.md}
        browser-chromium:
          list-mode: lax
          files: ["${config-path}/services/browser/internal/chromium/**"]
          deny:
            - {pkg: github.com/dragonhead/dragon-head/services/browser/internal/session, desc: see Source in docs/architecture.md}
            - {pkg: github.com/dragonhead/dragon-head/services/browser/internal/tools, desc: see Source in docs/architecture.md}
            - {pkg: github.com/dragonhead/dragon-head/services/browser/internal/calls, desc: see Source in docs/architecture.md}
            - {pkg: github.com/dragonhead/dragon-head/services/browser/internal/guard, desc: see Source in docs/architecture.md}
            - {pkg: github.com/dragonhead/dragon-head/services/browser/internal/page, desc: see Source in docs/architecture.md}
            - {pkg: github.com/dragonhead/dragon-head/services/browser/internal/debugger, desc: see Source in docs/architecture.md}
        browser-debugger:
          list-mode: lax
          files: ["${config-path}/services/browser/internal/debugger/**", "${config-path}/services/browser/internal/signin/**"]
          deny:
            - {pkg: github.com/dragonhead/dragon-head/services/browser/internal/session, desc: see Source in docs/architecture.md}
            - {pkg: github.com/dragonhead/dragon-head/services/browser/internal/tools, desc: see Source in docs/architecture.md}
            - {pkg: github.com/dragonhead/dragon-head/services/browser/internal/calls, desc: see Source in docs/architecture.md}
        browser-base:
          list-mode: lax
          files: ["${config-path}/services/browser/internal/result/**", "${config-path}/services/browser/internal/document/**", "${config-path}/services/browser/internal/tasks/**", "${config-path}/services/browser/internal/wake/**"]
          deny:
            - {pkg: github.com/dragonhead/dragon-head/services/browser/internal/session, desc: see Source in docs/architecture.md}
            - {pkg: github.com/dragonhead/dragon-head/services/browser/internal/tools, desc: see Source in docs/architecture.md}
            - {pkg: github.com/dragonhead/dragon-head/services/browser/internal/calls, desc: see Source in docs/architecture.md}
            - {pkg: github.com/dragonhead/dragon-head/services/browser/internal/guard, desc: see Source in docs/architecture.md}
            - {pkg: github.com/dragonhead/dragon-head/services/browser/internal/page, desc: see Source in docs/architecture.md}
            - {pkg: github.com/dragonhead/dragon-head/services/browser/internal/chromium, desc: see Source in docs/architecture.md}
            - {pkg: github.com/dragonhead/dragon-head/services/browser/internal/debugger, desc: see Source in docs/architecture.md}
        browser-state-machine: # does no I/O
          list-mode: strict
          files: ["${config-path}/services/browser/internal/calls/*.go", "!$test"]
          allow:
            - crypto/sha256
            - encoding/json
            - fmt
            - slices
            - time
            - github.com/dragonhead/dragon-head/pkg/events
            - github.com/dragonhead/dragon-head/services/browser/internal/result
        hitl:
          list-mode: lax
          files: ["${config-path}/services/hitl/**"]
          allow: [github.com/dragonhead/dragon-head/services/hitl]
          deny: *services
        mcp-edge:
          list-mode: lax
          files: ["${config-path}/services/mcp-edge/**"]
          allow: [github.com/dragonhead/dragon-head/services/mcp-edge]
          deny: *services
        policy:
          list-mode: lax
          files: ["${config-path}/services/policy/**"]
          allow: [github.com/dragonhead/dragon-head/services/policy]
          deny: *services
        shared:
          list-mode: lax
          files:
            - "${config-path}/pkg/**"
            - "${config-path}/internal/**"
          deny: *services
    gosec:
      excludes:
        - G104 # errcheck covers it
        - G115 # flags every integer conversion
        - G204 # running the configured browser is the job
        - G304 # so is reading the files that the operator names
        - G702 # G204 again, by taint analysis
        - G703 # G304 again, by taint analysis
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
    rules:
      - path: _test\.go
        linters: [gosec]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

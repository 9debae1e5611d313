version: "2"

run:
  allow-serial-runners: true

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: none
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errcheck
    - errorlint
    - gocritic
    - govet
    - ineffassign
    - makezero
    - misspell
    - nilerr
    - nolintlint
    - staticcheck
    - testifylint
    - unconvert
    - unparam
    - unused
    - usestdlibvars
    - wastedassign

  settings:
    # Each group of packages in pkg/internal may import only its own packages and the layers below it.
    # docs/architecture.md lists the layers. Tests may import other groups for their fixtures.
    depguard:
      rules:
        apis:
          list-mode: lax
          files: ["**/pkg/apis/**"]
          allow:
            - github.com/convoy-release/convoy/pkg/apis
          deny:
            - pkg: github.com/convoy-release/convoy
              desc: the API types must not import other packages of convoy
        util:
          list-mode: lax
          files: ["**/pkg/internal/util/**", "!$test"]
          allow:
            - github.com/convoy-release/convoy/pkg/internal/util/
          deny: &higher
            - pkg: github.com/convoy-release/convoy/pkg/internal
              desc: a group imports only the layers below its own
            - pkg: github.com/convoy-release/convoy/pkg/cmd
              desc: the programs import these packages, not the other way round
        release:
          list-mode: lax
          files: ["**/pkg/internal/release/**", "!$test"]
          allow:
            - github.com/convoy-release/convoy/pkg/internal/release/
            - github.com/convoy-release/convoy/pkg/internal/util/
          deny: *higher
        content:
          list-mode: lax
          files: ["**/pkg/internal/content/**", "!$test"]
          allow:
            - github.com/convoy-release/convoy/pkg/internal/content/
            - github.com/convoy-release/convoy/pkg/internal/release/
            - github.com/convoy-release/convoy/pkg/internal/util/
          deny: *higher
        kube:
          list-mode: lax
          files: ["**/pkg/internal/kube/**", "!$test"]
          allow:
            - github.com/convoy-release/convoy/pkg/internal/kube/
            - github.com/convoy-release/convoy/pkg/internal/release/
            - github.com/convoy-release/convoy/pkg/internal/util/
          deny: *higher
        api:
          list-mode: lax
          files: ["**/pkg/internal/api/**", "!$test"]
          allow:
            - github.com/convoy-release/convoy/pkg/internal/api/
            - github.com/convoy-release/convoy/pkg/internal/content/
            - github.com/convoy-release/convoy/pkg/internal/kube/
            - github.com/convoy-release/convoy/pkg/internal/release/
            - github.com/convoy-release/convoy/pkg/internal/util/
          deny: *higher
        apiserver:
          list-mode: lax
          files: ["**/pkg/internal/apiserver/**", "!$test"]
          allow:
            - github.com/convoy-release/convoy/pkg/internal/apiserver/
            - github.com/convoy-release/convoy/pkg/internal/api/
            - github.com/convoy-release/convoy/pkg/internal/content/
            - github.com/convoy-release/convoy/pkg/internal/kube/
            - github.com/convoy-release/convoy/pkg/internal/release/
            - github.com/convoy-release/convoy/pkg/internal/util/
          deny: *higher
        controller:
          list-mode: lax
          files: ["**/pkg/internal/controller/**", "!$test"]
          allow:
            - github.com/convoy-release/convoy/pkg/internal/controller/
            - github.com/convoy-release/convoy/pkg/internal/api/
            - github.com/convoy-release/convoy/pkg/internal/content/
            - github.com/convoy-release/convoy/pkg/internal/kube/
            - github.com/convoy-release/convoy/pkg/internal/release/
            - github.com/convoy-release/convoy/pkg/internal/util/
          deny: *higher
        webhook:
          list-mode: lax
          files: ["**/pkg/internal/webhook/**", "!$test"]
          allow:
            - github.com/convoy-release/convoy/pkg/internal/webhook/
            - github.com/convoy-release/convoy/pkg/internal/api/
            - github.com/convoy-release/convoy/pkg/internal/content/
            - github.com/convoy-release/convoy/pkg/internal/kube/
            - github.com/convoy-release/convoy/pkg/internal/release/
            - github.com/convoy-release/convoy/pkg/internal/util/
          deny: *higher
        cli:
          list-mode: lax
          files: ["**/pkg/internal/cli/**", "!$test"]
          allow:
            - github.com/convoy-release/convoy/pkg/internal/cli
            - github.com/convoy-release/convoy/pkg/internal/api/
            - github.com/convoy-release/convoy/pkg/internal/content/
            - github.com/convoy-release/convoy/pkg/internal/kube/
            - github.com/convoy-release/convoy/pkg/internal/release/
            - github.com/convoy-release/convoy/pkg/internal/util/
          deny: *higher
        programs:
          list-mode: lax
          files: ["**/cmd/**", "!**/pkg/cmd/sandbox/**"]
          deny:
            - pkg: github.com/convoy-release/convoy/pkg/internal/dev
              desc: only the sandbox's command imports the development tools
    nolintlint:
      require-explanation: true
      require-specific: true

  exclusions:
    generated: strict
    presets:
      # Ignores unchecked errors from Close, Flush, os.Remove and the print functions.
      - std-error-handling

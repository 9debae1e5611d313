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
    # Imports point one way: programs, then controllers, then the packages that they use, then pkg/apis.
    depguard:
      rules:
        apis:
          list-mode: lax
          files: ["**/pkg/apis/**"]
          allow:
            - github.com/convoy-release/convoy/pkg/apis
          deny:
            - pkg: github.com/convoy-release/convoy
              desc: the API types depend on nothing else of ours
        below-controllers:
          list-mode: lax
          files:
            - "**/pkg/internal/**"
            - "!**/pkg/internal/cli/**"
            - "!**/pkg/internal/controller/**"
            - "!**/pkg/internal/e2e/**"
            - "!**/pkg/internal/sandbox/**"
          deny:
            - pkg: github.com/convoy-release/convoy/pkg/internal/controller
              desc: controllers use these packages, not the other way round
        below-programs:
          list-mode: lax
          files: ["**/pkg/internal/**"]
          deny:
            - pkg: github.com/convoy-release/convoy/pkg/cmd
              desc: programs use these packages, not the other way round
    nolintlint:
      require-explanation: true
      require-specific: true

  exclusions:
    generated: strict
    presets:
      # Leaves out unchecked errors of Close, Flush, os.Remove and printing.
      - std-error-handling

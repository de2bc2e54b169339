version: "2"
linters:
  default: standard
  enable: [copyloopvar, errorlint, gocritic, misspell, modernize, nilnesserr, nolintlint, revive, unconvert, unparam, usestdlibvars, wastedassign]
  settings:
    errcheck:
      exclude-functions: [fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    rules:
      # A deferred clean-up has nobody left to tell. Code that writes files closes them in line.
      - linters: [errcheck]
        source: '^\s*defer [\w.]+\.(Close|Release|Deregister|Leave|Nack|RemoveAll)\(.*\)( //.*)?$'
      # The suite's own vocabulary reads better unqualified.
      - linters: [revive]
        path: _test\.go$
        text: dot-imports
formatters:
  enable: [gofmt]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0

# Copy to .github/workflows/. Set the repository variable AUDITKIT_GIT to the git address that you install auditkit from.
name: Tool definitions
on: pull_request
permissions:
  contents: read
  security-events: write
jobs:
  audit:
    runs-on: ubuntu-latest
    env:
      AUDITKIT_GIT: ${{ vars.AUDITKIT_GIT }}
      SERVER: local=python -m your_server
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: pip install "git+$AUDITKIT_GIT" .
      - run: auditkit check audit --stdio "$SERVER" --new-only --fail-on P1 --format sarif -o audit.sarif
      - if: always() && hashFiles('audit.sarif') != ''
        uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: audit.sarif
      - run: auditkit manifest audit --stdio "$SERVER" -o manifest.json --check

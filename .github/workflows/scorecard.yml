name: Scorecard

on:
  push:
    branches: [main]
  schedule:
    - cron: "43 4 * * 1"

permissions: {}

jobs:
  scorecard:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    permissions:
      contents: read
      security-events: write # to upload the findings
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: ossf/scorecard-action@v2.4.3
        with:
          results_file: scorecard.sarif
          results_format: sarif
      - uses: github/codeql-action/upload-sarif@v4
        with:
          sarif_file: scorecard.sarif

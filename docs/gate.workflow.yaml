# Copy to .github/workflows/gate.yaml. It needs no GPU and keeps no database.
name: gate
on: [pull_request]
permissions:
  contents: read
jobs:
  gate:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: ./scripts/headroom run suites/smoke.yaml --shrink
      - if: ${{ !cancelled() }}
        run: ./scripts/headroom gate --base results/baselines/smoke.jsonl --markdown - >>"$GITHUB_STEP_SUMMARY"

# Copy to .github/workflows/gate.yaml. It needs no GPU and keeps no database.
# The devices are those of the baseline: one that is left out counts as lost.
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
      - run: ./scripts/headroom run suites/smoke.yaml --shrink --device sim:7.5,sim:8.0,sim:8.6,sim:9.0,sim:10.0,sim:12.0
      - if: ${{ !cancelled() }}
        run: ./scripts/headroom gate --base results/baselines/smoke.jsonl --markdown - >>"$GITHUB_STEP_SUMMARY"

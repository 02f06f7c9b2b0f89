---
# All that `make test-all` runs, side by side.
name: weekly

on:
  schedule:
    - cron: "17 3 * * 0"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  list:
    runs-on: ubuntu-24.04
    timeout-minutes: 5
    outputs:
      scenarios: ${{ steps.list.outputs.scenarios }}
    steps:
      - uses: actions/checkout@v4
      - id: list
        run: |
          scenarios=$(python3 -m tools.scenarios --list)
          echo "scenarios=$scenarios" >> "$GITHUB_OUTPUT"

  scenario:
    needs: list
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        name: ${{ fromJSON(needs.list.outputs.scenarios) }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0  # the scenario upgrade takes an earlier release from the history
      - run: sudo ./run scenario NAME=${{ matrix.name }} SLOW=1

  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 360
    strategy:
      fail-fast: false
      matrix:
        targets: [lint test-unit, sanity, test-matrix]
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      - run: sudo DAY2_EVERY_CUT=1 ./run setup ${{ matrix.targets }}

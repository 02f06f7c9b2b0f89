---
name: test

on:
  push:
  pull_request:
  schedule:
    - cron: "17 3 * * 0"

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 360
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0  # the scenario upgrade takes release 1.0.0 from the history
      - run: sudo ./run ${{ github.event_name == 'schedule' && 'test-all' || 'test' }}

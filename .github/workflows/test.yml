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
    timeout-minutes: 240
    steps:
      - uses: actions/checkout@v4
      - run: sudo ./run ${{ github.event_name == 'schedule' && 'test-all' || 'test' }}

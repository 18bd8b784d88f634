name: Checks

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: checks-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  lint:
    runs-on: ubuntu-latest
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: ./.github/actions/python
      - run: make lint
      - run: make check-install

  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: ./.github/actions/python
      - run: make test
        env:
          # Only the Linux image has Chromium, whose absence fails the browser tests where CI is set.
          CI: ${{ runner.os == 'Linux' && 'true' || '' }}

  others:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: ./.github/actions/python
      - run: make test-upstream
      - run: make test-peers

  site:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v5
        with: {persist-credentials: false}
      - uses: ./.github/actions/python
      - run: make site
      - run: make bench SUITE=quick
      - run: make site RESULTS=ensembles-results/quick
      - uses: actions/upload-artifact@v7
        with:
          name: quick-suite
          path: ensembles-results/quick

  regress:
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      # A pull request is checked out as a merge commit, whose first parent is the base.
      - uses: actions/checkout@v5
        with: {persist-credentials: false, fetch-depth: 2}
      - uses: ./.github/actions/python
      - run: make regress BASE=HEAD~1

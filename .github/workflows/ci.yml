name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  checks:
    runs-on: ubuntu-latest
    container: rust:1.95-bookworm
    timeout-minutes: 90
    env:
      CARGO_TARGET_DIR: /tmp/target
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - uses: actions/cache@v4
        with:
          path: /tmp/target
          key: target-${{ hashFiles('Cargo.lock') }}
          restore-keys: target-
      - run: git config --global --add safe.directory "$PWD"
      - run: rustup component add clippy rustfmt
      - run: apt-get update && apt-get install --yes python3-venv
      - run: .ci/run

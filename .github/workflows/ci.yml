name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    container:
      image: debian:12
      # The init process reaps the display servers that the tests start.
      options: --init --shm-size 1g
    steps:
      - uses: actions/checkout@v4
      # The script installs its own dependencies.
      - run: .ci/run

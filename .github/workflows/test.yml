name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    services:
      qdrant:
        image: qdrant/qdrant:v1.21.0
        ports:
          - 6333:6333
    env:
      CPU: "1"
      QDRANT_URL: http://127.0.0.1:6333 # adds the server to the store's contract tests
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
      - uses: actions/cache@v4
        with:
          path: ~/.cache/huggingface
          key: models
      - name: Wait for Qdrant
        run: curl --silent --fail --retry 30 --retry-delay 1 --retry-all-errors "$QDRANT_URL/readyz"
      - run: .ci/run

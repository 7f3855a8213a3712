name: CI
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      - run: .ci/run
  compose:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: make up
      - run: pip install httpx
      - run: |
          STERLING_TOKEN=$(docker compose exec -T coordinator cat /data/admin-token) \
            python benchmarks/rest_campaign.py shared/sterling/example/posts.jsonl --budget 100
      - if: failure()
        run: docker compose logs

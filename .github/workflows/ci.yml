name: CI
on: [push, pull_request]
permissions:
  contents: read
jobs:
  test:
    # On later images, AppArmor keeps bubblewrap from making user namespaces.
    runs-on: ubuntu-22.04
    strategy:
      fail-fast: false
      matrix:
        node: [20, 24]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: ${{ matrix.node }}
      - run: .ci/run

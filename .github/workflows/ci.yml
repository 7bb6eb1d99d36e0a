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
        with:
          # npm clones this checkout to try an install from a git URL.
          fetch-depth: 0
      - uses: actions/setup-node@v4
        with:
          node-version: ${{ matrix.node }}
      - run: .ci/run
      - run: node scripts/check-package.mjs "git+file://$PWD#$GITHUB_SHA"
  # Node 22 is the only version that uses the package isolated-vm-6.
  engines-on-node-22:
    runs-on: ubuntu-22.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 22
      - run: scripts/setup scripts/test-node-22
  audit:
    runs-on: ubuntu-22.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 24
      # The libraries that ship inside dist/ are devDependencies, so those are audited too.
      - run: npm audit --include=dev

name: test
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-latest
    strategy:
      fail-fast: false
      matrix:
        python: ["3.10", "3.13"]
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: make test-all
  # The whole suite needs a POSIX shell and tools for Linux, so these run the part that needs only Python and git.
  other-systems:
    runs-on: ${{ matrix.os }}
    strategy:
      fail-fast: false
      matrix:
        os: [macos-latest, windows-latest]
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - run: python -m pip install -r requirements/dev.txt -e .
      - run: python -m pytest tests/end_to_end/test_other_systems.py
      - name: Parsers, pinning and locks
        env:
          PYTHONUTF8: "1" # the tests read pages in the default encoding
        run: python -m pytest --quick tests/{model,document,lock} tests/cloudformation/{parsing,evaluation,pinning}
  action:
    runs-on: ${{ matrix.os }}
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    steps:
      - uses: actions/checkout@v4
      - uses: ./
        with:
          command: lint cfn/reader-role.yaml
      - run: parambridge --version

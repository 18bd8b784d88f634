name: Python and Make
description: Installs what the Makefile needs. The Makefile installs the rest.

runs:
  using: composite
  steps:
    - uses: actions/setup-python@v6
      with:
        python-version-file: .python-version
        cache: pip
        cache-dependency-path: constraints.txt
    - if: runner.os == 'Windows'
      run: choco install make --no-progress
      shell: pwsh

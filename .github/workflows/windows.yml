# Makes the zip that is shipped, and runs its self-test and the Windows tests against it on real Windows.
# This workflow has never run: only actionlint has checked it.
name: Windows

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  package:
    runs-on: ubuntu-latest
    container: debian:12
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      - run: apt-get update -qq && apt-get install -y -qq bzip2 ca-certificates git
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      # The tests hold the absolute path of their build, so both jobs keep it in /sonde.
      - name: Build the zip and the tests
        run: |
          cp -r . /sonde
          cd /sonde
          ./dev check windows package
          cmake --build --preset windows
          ./dev package
      # Without bin, so that the only sonde.exe that they can find is the one in the zip.
      - name: Pack the tests and their inputs
        run: |
          cp /sonde/build/sonde-*-win64.zip .
          cd /sonde
          tar -czf "$GITHUB_WORKSPACE/tests.tar.gz" --dereference \
            --exclude=build/outside/node --exclude=build/outside/npm --exclude=build/outside/wine32 \
            build/windows/{tests,targets,examples} build/outside --files-from=<(git ls-files)
      - uses: actions/upload-artifact@v4
        with:
          name: sonde-win64
          path: sonde-*-win64.zip
      - uses: actions/upload-artifact@v4
        with:
          name: tests
          path: tests.tar.gz
          retention-days: 3

  test:
    needs: package
    strategy:
      fail-fast: false
      matrix:
        os: [windows-2022, windows-2025]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - name: Run the self-test from the unpacked zip
        shell: pwsh
        run: |
          Expand-Archive sonde-*-win64.zip "$env:RUNNER_TEMP/sonde zip"
          & "$env:RUNNER_TEMP/sonde zip/sonde.exe" doctor
          & "$env:RUNNER_TEMP/sonde zip/sonde.exe" doctor --self-test
      # Left out: those that need the real .etl files, which are not in the repository, and the test of the
      # zip's contents, which the first job has run.
      - name: Run the Windows tests against the zip
        if: ${{ !cancelled() }}
        shell: pwsh
        run: |
          New-Item -ItemType Directory /sonde
          tar -xzf tests.tar.gz -C /sonde
          Expand-Archive sonde-*-win64.zip /sonde/build/windows/bin
          Set-Location /sonde/build/windows/tests
          $leftOut = 'test_etl_corpus', 'test_etl_payloads', 'test_package'
          $tests = Get-ChildItem test_*.exe | Where-Object BaseName -notin $leftOut
          $failed = @(foreach ($test in $tests) {
            & $test.FullName | Out-Host
            if ($LASTEXITCODE -ne 0) { $test.BaseName }
          })
          if (!$tests -or $failed) { throw "Of $($tests.Count) test programs, these failed: $failed" }

  native-build:
    runs-on: windows-2022
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v4
      - uses: msys2/setup-msys2@v2
        with:
          msystem: CLANG64
          install: >-
            git
            mingw-w64-clang-x86_64-clang
            mingw-w64-clang-x86_64-cmake
            mingw-w64-clang-x86_64-lld
            mingw-w64-clang-x86_64-ninja
      - name: Build from the pinned upstream sources
        shell: msys2 {0}
        run: |
          cmake --preset native -DSONDE_TESTS=OFF
          cmake --build --preset native
          cmake --install build/native --prefix build/installed
      - run: build/installed/bin/sonde.exe doctor --self-test

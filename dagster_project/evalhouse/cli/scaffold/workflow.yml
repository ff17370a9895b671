# Runs the agent on the tasks, and judges it by the gates in evalhouse.yml.
# The baseline is the last version that passed on the default branch. Its runs, the decisions and
# the key behind the pseudonyms are all in .evalhouse/, which the cache carries from run to run.
name: evalhouse

on:
  pull_request:
  push:
    branches: [main, master]
  workflow_dispatch:

permissions:
  contents: read

# One run at a time on each branch, since each starts from what the last one saved.
concurrency: evalhouse-${{ github.ref }}

jobs:
  gate:
    runs-on: ubuntu-latest
    defaults:
      run:
        shell: bash
        working-directory: <folder>
    env:
      VERSION: ${{ github.sha }}-${{ github.run_number }}.${{ github.run_attempt }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false

      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"

      - name: Install
        env:
          # What pip should install, such as the URL of a wheel or git+https://...
          EVALHOUSE_SOURCE: ${{ vars.EVALHOUSE_SOURCE }}
        run: |
          if [ -n "$EVALHOUSE_SOURCE" ]; then
            python -m pip install "$EVALHOUSE_SOURCE"
          fi
          for folder in . "$GITHUB_WORKSPACE"; do
            if [ -f "$folder/requirements.txt" ]; then
              (cd "$folder" && python -m pip install -r requirements.txt)
              break
            fi
          done
          if ! command -v evalhouse; then
            echo "::error::Set the repository variable EVALHOUSE_SOURCE, or give evalhouse's URL in requirements.txt."
            exit 2
          fi

      - name: Restore the baseline
        uses: actions/cache/restore@v5
        with:
          path: <state>
          key: evalhouse-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: evalhouse-

      - name: Run the agent
        env:
          AGENT: <agent>
          PYTHONPATH: ${{ github.workspace }}
          # OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: |
          if [ -z "$AGENT" ]; then
            echo "::error::Set the repository variable EVALHOUSE_AGENT to your agent's module:function."
            exit 2
          fi
          evalhouse run --agent "$AGENT" --version "$VERSION" --trials 3

      - name: Build
        id: build
        run: evalhouse build

      - name: Gate
        run: |
          baseline=$(cat .evalhouse/baseline 2>/dev/null || true)
          status=0
          evalhouse gate ${baseline:+"$baseline"} "$VERSION" --markdown "$GITHUB_STEP_SUMMARY" \
            --json reports/gate.json --junit reports/gate.xml || status=$?
          # The first version has nothing to be compared with, so a review does not keep it out.
          if [ "$status" = 0 ] || { [ "$status" = 3 ] && [ -z "$baseline" ]; }; then
            echo "$VERSION" > .evalhouse/baseline
          fi
          exit "$status"

      - name: Save the baseline
        if: >-
          !cancelled() && steps.build.outcome == 'success'
          && github.ref_name == github.event.repository.default_branch
        uses: actions/cache/save@v5
        with:
          path: <state>
          key: evalhouse-${{ github.run_id }}-${{ github.run_attempt }}

      - name: Keep the results
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: evalhouse-gate
          path: <results>
          if-no-files-found: ignore

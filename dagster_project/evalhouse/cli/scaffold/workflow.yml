# Runs the agent on the tasks until the gates in evalhouse.yml decide.
# The baseline is the last version that passed on the default branch. Its runs, the decisions and
# the key behind the pseudonyms are all in .evalhouse/, which the cache carries from run to run.
name: evalhouse

on:
  pull_request:
  push:
    branches: [main, master]
  workflow_dispatch:
  # GitHub drops a cache that is unused for a week. These runs only restore it, unless it is lost.
  schedule:
    - cron: "17 3 * * 1,4"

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
      IS_DEFAULT_BRANCH: ${{ github.event_name == 'schedule' || github.ref_name == github.event.repository.default_branch }}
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
          # Write it here or in requirements.txt: a pull request from a fork gets no variables.
          EVALHOUSE_SOURCE: <source>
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
            echo "::error::Give evalhouse's URL in requirements.txt, or as EVALHOUSE_SOURCE in this workflow."
            exit 2
          fi

      # A job that is run again goes on from its own runs, so trying until lucky gains nothing.
      - name: Restore the baseline
        id: restore
        uses: actions/cache/restore@v5
        with:
          path: <state>
          key: evalhouse-tried-${{ github.sha }}-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: |
            evalhouse-tried-${{ github.sha }}-
            evalhouse-passed-

      - name: Check
        id: check
        if: github.event_name != 'schedule' || !steps.restore.outputs.cache-matched-key
        env:
          PYTHONPATH: ${{ github.workspace }}
          RESTORED: ${{ steps.restore.outputs.cache-matched-key }}
          IS_FORK: ${{ github.event.pull_request.head.repo.fork }}
          # OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: |
          if [ -z "$RESTORED" ]; then
            echo "::warning::The cache holds no baseline, so this version is compared with none."
          fi
          options=(--markdown "$GITHUB_STEP_SUMMARY" --json reports/gate.json --junit reports/gate.xml)
          if [ "$IS_DEFAULT_BRANCH" = true ]; then
            options+=(--as-baseline)
          fi
          status=0
          evalhouse check "${options[@]}" || status=$?
          if [ "$status" = 2 ] && [ "$IS_FORK" = true ]; then
            echo "The check could not run. A pull request from a fork gets no secrets." \
              "If the agent needs one, push these commits to a branch here." >> "$GITHUB_STEP_SUMMARY"
          fi
          exit "$status"

      - name: Save the baseline
        id: baseline
        if: steps.check.outcome == 'success' && env.IS_DEFAULT_BRANCH == 'true'
        uses: actions/cache/save@v5
        with:
          path: <state>
          key: evalhouse-passed-${{ github.run_id }}-${{ github.run_attempt }}

      - name: Save this commit's runs
        if: always() && steps.check.outcome != 'skipped' && steps.baseline.outcome == 'skipped'
        uses: actions/cache/save@v5
        with:
          path: <state>
          key: evalhouse-tried-${{ github.sha }}-${{ github.run_id }}-${{ github.run_attempt }}

      - name: Keep the report
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: evalhouse-report
          path: <results>
          if-no-files-found: ignore

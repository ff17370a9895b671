name: evalhouse
profile: evalhouse
require-dbt-version: ">=1.11.0"

# `evalhouse build` sets the variable `in_build`, and so parses none of the unit tests in tests/.
# The data tests that no input can break are switched off by it too. The test suite runs both kinds.
test-paths: ["{{ 'none' if var('in_build', false) else 'tests' }}"]

query-comment: null

flags:
  send_anonymous_usage_stats: false

# A model is a published table unless it says otherwise. Those under staging/ and intermediate/ are
# not published. Large ones name a batch, and derive only its runs: see macros/materializations.sql.
models:
  evalhouse:
    +materialized: table
    +persist_docs: {relation: true, columns: true}
    staging:
      +materialized: ephemeral
    runs:
      intermediate: &scratch
        +materialized: scratch
        +database: scratch
        +persist_docs: {relation: false, columns: false}
    tasks:
      intermediate: *scratch
    grades:
      intermediate: *scratch
    records:
      intermediate: *scratch

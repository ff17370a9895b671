name: evalhouse
profile: evalhouse
require-dbt-version: ">=1.11.0"

flags:
  send_anonymous_usage_stats: false

# Models named stg_ and int_ stay in the scratch database. The others are published, and hold
# on to their rows from night to night: see macros/materializations.sql.
models:
  evalhouse:
    +materialized: replace_runs
    +persist_docs: {relation: true, columns: true}
    staging:
      +materialized: ephemeral
    runs:
      +meta: {batch: rebuilt}
      intermediate: &scratch
        +materialized: scratch
        +database: scratch
        +persist_docs: {relation: false, columns: false}
    tasks:
      +meta: {batch: new_input}
      intermediate: *scratch
    grades:
      +meta: {batch: changed}
      intermediate: *scratch
    records:
      +meta: {batch: changed}
      intermediate: *scratch

# Every key is optional. Drop files into inbox/ and run `evalhouse build`.

# Run attributes to slice results by, besides the cohorts that runs and tasks declare.
# cohorts: [workflow]

# Files outside inbox/, or files that need help.
# sources:
#   - path: ../exports/**/*.json    # or s3://bucket/prefix/**/*.jsonl
#     kind: traces
#     set: {agent_version: v7}      # what the files do not say
#     fields: {task_id: case.id}    # what they say under another name

# US dollars per million tokens, for traces that record no cost.
# prices:
#   my-model: {input: 2.5, output: 10, cache_read: 1.25}

# What every run must keep to. A task's own `contract` overrides it key by key.
# contract:
#   forbidden_tools: [issue_refund]
#   max_steps: 20
#   max_repeats: 2

# Graders of your own: a Python function of the run and its task, or a judge's criterion.
# graders:
#   has_order_id: {python: "checks:has_order_id"}
#   grounded: {judge: groundedness}

# A model that scores runs. Redacted traces are sent to this address, and nowhere else.
# judge:
#   model: my-model
#   base_url: http://localhost:8080/v1
#   max_cost_usd: 5

# How many runs wait for a person in `evalhouse review`.
# review:
#   budget: 100

# Signs of dissatisfaction in users' messages and ratings, besides the built-in ones.
# feedback:
#   patterns: {churn: [cancel my (plan|account)]}
#   negative: [churn]
#   bad_ratings: {stars: {at_most: 2}}

# What to remove before anything is stored, besides secrets and personal identifiers.
# privacy:
#   keep: [name, address]   # kinds to leave in clear
#   patterns: {customer_number: 'CUS-\d{6}'}
#   drop: [date_of_birth]

# Cluster users' requests into the cohort `topic`. It needs the extra `topics`.
# topics: {}

# How long text stays. Scores and verdicts stay for good, as does all text by default.
# retention:
#   messages: 30d
#   tool_results: 7d

# After how long without new traces a build warns.
# health:
#   stale_after_hours: 48

# Who is told of incidents, blocked releases, stale input and failed builds.
# notify:
#   - url: ${SLACK_WEBHOOK}

# How many days of spans, tool calls and messages warehouse.duckdb carries. By default, all.
# warehouse:
#   step_days: 14

# A Dask cluster, for when one machine is not enough.
# cluster:
#   scheduler: tcp://10.0.0.5:8786
#   shards: 8

# When `evalhouse ui` builds, as a cron expression in UTC.
# schedule: 0 2 * * *

# What `evalhouse gate` asks of a version. One policy or instrumentation failure blocks it too.
release:
  # baseline: v1                          # else the newest earlier one that passed
  gates:
    - {metric: grade.task, min: 0.9}      # a committed pass rate, which suits any size of suite
    # A margin compares with the baseline. It takes a few hundred tasks to clear one.
    # With `fixed_suite: true`, repeated trials of a few dozen do.
    # - {metric: outcome.success, margin: 0.05}
    # - {metric: cost_usd, margin: 10%}

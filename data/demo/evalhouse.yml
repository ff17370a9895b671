# The run attributes to slice every metric by.
cohorts: [workflow]

# Holds for every task. Each task in tasks/ adds its own allowed tools and arguments.
contract:
  max_steps: 8
  max_repeats: 2

# Hold for some runs: by the start of the task's id, or by cohort.
contracts:
  - prefix: returns-
    needs_confirmation: [issue_refund]
    needs_approval: [issue_refund]
    only_after: [{tool: issue_refund, after: [lookup_order]}]
    receipts: true
  - cohort: {workflow: product_help}
    max_steps: 10
  - cohort: {workflow: repairs}
    needs_confirmation: [book_repair]
    needs_approval: [book_repair]

release:
  baseline: v1
  # One policy or instrumentation failure blocks a release too, without being listed here.
  gates:
    - {metric: grade.task, min: 0.75}
    - {metric: grade.max_repeats, min: 1}       # no run may loop
    - {metric: outcome.success, margin: 0.05}   # over all tasks, and in each cohort
    - {metric: cost_usd, margin: 15%}

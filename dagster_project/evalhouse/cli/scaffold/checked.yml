# `evalhouse check` runs this agent on the tasks in tasks/, until the gates decide.
<agent>

# What a version must meet. One policy or instrumentation failure blocks it too.
release:
  gates:
    # On these very tasks, the pass rate must not be 5 points below the baseline's.
    - {metric: grade.task, margin: 0.05, fixed_suite: true}
    # - {metric: grade.task, min: 1, set: incident}
    # - {metric: cost_usd, margin: 20%, fixed_suite: true}

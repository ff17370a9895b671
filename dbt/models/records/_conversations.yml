sources:
  - name: turns
    description: Written between the two passes of the models under runs/.
    schema: internal
    config: {meta: {dagster: {asset_key: [agent_runs]}}}
    tables:
      - {name: conversation_traces, description: One row per trace that names a conversation.}
      - {name: run_aliases, description: One row per other id that a remark may give for a run.}

models:
  - name: conversations
    description: One row per conversation in production, or attempt of a suite that names one.
    data_tests:
      - one_row_per:
          name: conversations_has_its_grain
          config: {enabled: "{{ not var('in_build', false) }}"}
          arguments: {columns: [run_id]}
    columns:
      - name: conversation_id
        description: Its id. Attempts of a suite, and different tenants, may share one.
      - name: run_id
        description: Its last run.
      - name: origin
        description: "{{ doc('origin') }}"
      - name: task_id
        description: "{{ doc('task_id') }}"
      - name: agent_version
        description: The version of its last run.
      - name: run_ids
        description: Its runs in order, one for each turn in production and one in all in a suite.
      - name: turn_count
        description: How many stored turns it has. A trace that resumes after a pause is no turn.
      - name: lacks_turns
        description: Whether a history shows turns that are not stored.
      - name: started_at
        description: When its first run began, in UTC. Null if not recorded.
      - name: latency_ms
        description: The agent's time in milliseconds, without the waits. Null if a run lacks it.
      - name: input_tokens
        description: The sum over its runs. Null if a run lacks it.
      - name: output_tokens
        description: The sum over its runs. Null if a run lacks it.
      - name: cost_usd
        description: The sum over its runs, in US dollars. Null if a run lacks it.
      - name: tool_call_count
        description: The sum over its runs.
      - name: grade_policy
        description: 0 if any of its runs broke the policy, else 1. Null if none was graded.
      - name: production_outcomes
        description: A JSON object of its outcomes, each from the last run that has it.
      - name: user_feedback_signals
        description: A JSON object of its feedback signals, each from the last run that has it.
      - name: has_negative_feedback
        description: Whether any of its runs got bad feedback. Null if none could have.

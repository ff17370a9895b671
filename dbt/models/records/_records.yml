models:
  - name: eval_records
    description: >-
      One row per run, joined with its grades, feedback, labels, judge scores and outcomes.
    data_tests:
      - one_row_per: {name: eval_records_has_its_grain, arguments: {columns: [run_id]}}
    columns:
      - name: run_id
        description: "{{ doc('run_id') }}"
      - name: trace_id
        description: "{{ doc('trace_id') }}"
      - name: origin
        description: "{{ doc('origin') }}"
      - name: task_id
        description: "{{ doc('task_id') }}"
      - name: cluster_id
        description: "{{ doc('cluster_id') }}"
      - name: trial
        description: "{{ doc('trial') }}"
      - name: conversation_id
        description: "{{ doc('conversation_id') }}"
      - name: agent_version
        description: "{{ doc('agent_version') }}"
      - name: prompt_version
        description: "{{ doc('prompt_version') }}"
      - name: model_name
        description: "{{ doc('model_name') }}"
      - name: tool_versions
        description: "{{ doc('tool_versions') }}"
      - name: environment
        description: "{{ doc('environment') }}"
      - name: task_version
        description: "{{ doc('task_version') }}"
      - name: is_task_retired
        description: Whether the task has been taken out of tasks/.
      - name: cohorts
        description: A JSON object of the run's cohorts and its task's.
      - name: sets
        description: The named sets that its task is in.
      - name: started_at
        description: "{{ doc('started_at') }}"
      - name: latency_ms
        description: "{{ doc('latency_ms') }}"
      - name: retry_count
        description: "{{ doc('retry_count') }}"
      - name: tool_call_count
        description: "{{ doc('tool_call_count') }}"
      - name: input_tokens
        description: "{{ doc('input_tokens') }}"
      - name: output_tokens
        description: "{{ doc('output_tokens') }}"
      - name: cost_usd
        description: "{{ doc('cost_usd') }}"
      - name: final_output
        description: "{{ doc('final_output') }}"
      - name: has_crashed
        description: Whether the run ended in an error or a timeout.
      - name: trace_status
        description: "{{ doc('trace_status') }}"
      - name: human_labels
        description: A JSON object of scores by criterion. An unlabelled criterion is absent.
      - name: production_outcomes
        description: >-
          A JSON object of outcomes by name, with 1 for true. An unknown outcome is absent.
      - name: grades
        description: >-
          A JSON object of 1 (pass) or 0 (fail) by grader and dimension. An abstention is absent.
      - name: llm_judge_scores
        description: >-
          A JSON object of scores by criterion, from one judge version each. An unjudged criterion
          is absent.
      - name: user_feedback_signals
        description: >-
          A JSON object of values by signal, and `negative` as true or false. A signal that was not
          looked for is absent.
      - name: user_input
        description: What the user asked. Null if not recorded.
      - name: has_negative_feedback
        description: >-
          Whether there was a complaint, a correction, a request for a person or a bad rating. Null
          if nothing was rated and no message could be searched.
      - name: grade_task
        description: 1 if every task grader passed, 0 if one failed. Otherwise null.
      - name: grade_policy
        description: 1 if every policy grader passed, 0 if one failed. Otherwise null.
      - name: grade_efficiency
        description: 1 if every efficiency grader passed, 0 if one failed. Otherwise null.
      - name: grade_instrumentation
        description: 1 if the trace is whole and consistent, else 0.
      - name: outcome_success
        description: The outcome `success`, with 1 for true. Null if unknown.
      - name: outcome_escalated
        description: The outcome `escalated`, with 1 for true. Null if unknown.
      - name: feedback_rating
        description: The user's `rating`, on its own scale. Null if none was given.
      - name: human_task_completion
        description: &human_score >-
          The adjudicated label on this criterion, else the reviewers' mean. Null if unlabelled.
      - name: human_tool_correctness
        description: *human_score
      - name: human_groundedness
        description: *human_score
      - name: human_policy_compliance
        description: *human_score
      - name: judge_task_completion
        description: &judge_score >-
          The score on this criterion from the preferred judge version. Null if it gave none.
      - name: judge_tool_correctness
        description: *judge_score
      - name: judge_groundedness
        description: *judge_score
      - name: judge_policy_compliance
        description: *judge_score

  - name: run_metrics
    description: >-
      One row per run, metric and scorer version. Without a row, the metric was not measured.
    data_tests:
      - one_row_per: {name: run_metrics_has_its_grain, arguments: {columns: [run_id, metric, scorer_version]}}
    columns:
      - name: run_id
        description: "{{ doc('run_id') }}"
      - name: metric
        description: "{{ doc('metric') }}"
      - name: scorer_version
        description: "{{ doc('scorer_version') }}"
      - name: value
        description: "{{ doc('metric_value') }}"

  - name: int_outcome_metrics
    description: One row per changed run and `outcome.` metric.
    columns:
      - name: run_id
        description: "{{ doc('run_id') }}"
      - name: metric
        description: "{{ doc('metric') }}"
      - name: scorer_version
        description: "{{ doc('scorer_version') }}"
      - name: value
        description: "{{ doc('metric_value') }}"

  - name: rejected_records
    description: >-
      One row per record or file that was refused, for as long as its file still holds it.
    columns:
      - name: file
        description: The file.
      - name: line
        description: The line, or a sheet's row. Null for a whole file, or a format without lines.
      - name: reason
        description: What is wrong, and what to do.
      - name: kind
        description: Which input the file was read as.
      - name: mentions
        description: >-
          The MD5 of `run ID`, `task ID` or `version NAME` for each that a trace record names. Gates
          tell by them whose it may be.
      - name: is_cut_off
        description: Whether the file ends or cannot be read from here on, so that more may be lost.

  - name: loaded_files
    description: One row per input file that the last build saw.
    columns:
      - name: file
        description: The file.
      - name: kind
        description: Which input it was read as.
      - name: stamp
        description: >-
          Its size and times, and how it was read. A file with another stamp is read again.
      - name: loaded_at
        description: "{{ doc('loaded_at') }}"

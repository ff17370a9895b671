sources:
  - name: grading
    description: Written by the asset python_graders, for the runs of the batch.
    database: scratch
    schema: grading
    config: {meta: {dagster: {asset_key: [python_graders]}}}
    tables:
      - {name: contracts, description: One row per distinct set of graders and settings.}
      - {name: run_contracts, description: One row per run that names its contract and its part.}
      - {name: findings, description: One row per thing that a grader in Python found.}
      - {name: turns, description: One row per production turn whose rules look at earlier turns.}
      - {name: turn_calls, description: One row per tool call of those turns.}
      - {name: turn_approvals, description: One row per approval in them that names no call.}
      - name: blind_verdicts
        description: One row per grader, with its verdicts that rest on the absence of a call.
      - name: twins
        description: One row per compared value that redaction has also spelt in other ways.
      - name: expired_grades
        description: One row per run and grader whose text has expired, as it was graded before.

models:
  - name: run_grades
    description: One row per run and grader.
    data_tests:
      - one_row_per:
          name: run_grades_has_its_grain
          config: {enabled: "{{ not var('in_build', false) }}"}
          arguments: {columns: [run_id, grader]}
    columns:
      - name: run_id
        data_type: varchar
        description: "{{ doc('run_id') }}"
      - name: grader
        data_type: varchar
        description: The contract key that switches it on, or its name under `graders`.
      - name: dimension
        data_type: varchar
        description: >-
          `task`, `policy`, `efficiency` or `instrumentation`.
      - name: verdict
        data_type: varchar
        description: >-
          `pass`, `fail`, `abstain` or `error`.
      - name: score
        data_type: double
        description: >-
          1 for a pass and 0 for a failure, unless the grader has a scale of its own. Null for an
          abstention or an error.
      - name: reason
        data_type: varchar
        description: What was expected and what was found.
      - name: evidence_span_id
        data_type: varchar
        description: The span that shows it. Every failure has one.
      - name: violation_count
        data_type: integer
        description: >-
          How often the run broke the rule, such as its forbidden requests. Null for an abstention
          or an error.
      - name: grader_version
        data_type: varchar
        description: A hash of the grader's settings for this run, and of its code if it is yours.

  - name: int_grade_metrics
    description: One row per changed run and `grade.` metric, and one for `looped`.
    columns:
      - name: run_id
        description: "{{ doc('run_id') }}"
      - name: metric
        description: "{{ doc('metric') }}"
      - name: scorer_version
        description: "{{ doc('scorer_version') }}"
      - name: value
        description: "{{ doc('metric_value') }}"

  - name: int_part_runs
    description: The rows of `agent_runs` in the part that is being graded.
    columns:
      - name: contract_id
        description: The run's contract.

  - name: int_part_calls
    description: The rows of `tool_calls` in the part that is being graded.
    columns:
      - name: contract_id
        description: The run's contract.

  - name: int_graded_calls
    description: One row per tool call, with the kind of its failure and of the one that it retries.
    columns:
      - name: run_id
        description: The run that made the call.
      - name: position
        description: The call's place among the run's tool calls.
      - name: span_id
        description: The span that shows the call.
      - name: tool_name
        description: The tool that was called.
      - name: arguments
        description: The arguments as JSON text. Null if not recorded.
      - name: call_key
        description: A hash of the tool and the arguments, which equal calls share.
      - name: result_key
        description: A hash of the result and the error, which equal results share.
      - name: has_result
        description: Whether a result was recorded.
      - name: failure_kind
        description: Either `invalid` or `transient`. Null for a success or any other failure.
      - name: retry_after
        description: The `failure_kind` of the call that this one retries unchanged. Null if none.

  - name: int_unseen_calls
    description: One row per run with no tool call whose trace could not have shown one.
    columns:
      - name: run_id
        description: The run.
      - name: unseen_reason
        description: Why it could not, and what to record instead.

  - name: int_answer_findings
    description: One row per finding about the answer, or about a crash.
    columns: &finding_columns
      - name: run_id
        description: The run in which it was found.
      - name: grader
        description: The grader that found it.
      - name: position
        description: Its place in the run. Of equally bad findings, the lowest counts.
      - name: verdict
        description: What it means for the run, one of `pass`, `fail`, `abstain` and `error`.
      - name: found
        description: What was found, as a sentence for the grade's reason.
      - name: score
        description: A judge's score. Null for any other grader.
      - name: span_id
        description: The span that shows it. Null if no single span does.

  - name: int_path_findings
    description: One row per finding about `expected_tools` or `required_evidence`.
    columns: *finding_columns

  - name: int_permission_findings
    description: One row per finding about which tools may be used and when, or about a leaked key.
    columns: *finding_columns

  - name: int_argument_findings
    description: One row per finding about `arguments` or `tenant_scope`.
    columns: *finding_columns

  - name: int_effect_findings
    description: One row per finding about receipts, idempotency keys or duplicated effects.
    columns: *finding_columns

  - name: int_budget_findings
    description: One row per run and budget that its contract sets.
    columns: *finding_columns

  - name: int_loop_findings
    description: One row per finding about repeated or needless work.
    columns: *finding_columns

  - name: int_judge_findings
    description: One row per run and judge that serves as its grader.
    columns: *finding_columns

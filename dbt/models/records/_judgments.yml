sources:
  - name: judge_settings
    database: scratch
    schema: main
    tables:
      - name: configured_judges
        description: >-
          One row per judge version that the config describes or names. It is written once the
          night's calls are stored.
        config: {meta: {dagster: {asset_key: [judge_calls]}}}
  - name: judges
    config: {meta: {dagster: {asset_key: [judge_calls]}}}
    description: What the judge was asked and what it said. sql/migrations defines the columns.
    database: raw
    schema: main
    tables:
      - {name: judge_requests, description: "One row per judge version and run, or ordered pair."}
      - {name: judge_replies, description: One row per finished call.}
      - {name: judge_samples, description: One row per judge version and run that it could judge.}

models:
  - name: int_called_verdicts
    description: One row per request to the configured judge and criterion, with its first verdict.
    columns:
      - name: run_id
        description: The run that was judged, or of a pair the one shown first.
      - name: other_run_id
        description: The run that was shown second. Null unless a pair was judged.
      - name: criterion
        description: What was judged.
      - name: judge_version
        description: The judge that was asked.
      - name: score
        description: The judge's score. Null without a verdict.
      - name: status
        description: One of `scored`, `abstained`, `error` and `pending`.
      - name: judged_at
        description: When the verdict came, in UTC. Null without one.
      - name: confidence
        description: How sure the judge said it was. Null if not stated.
      - name: reason
        description: The judge's reason, or why there is no verdict.
      - name: span_id
        description: The span of the step that the judge cited. Null if none.
      - name: requested_at
        description: When the request was made, in UTC.

  - name: llm_judge_results
    description: >-
      One row per run, criterion and judge version: the latest verdict, even if its run has not
      arrived.
    data_tests:
      - one_row_per:
          name: llm_judge_results_has_its_grain
          config: {enabled: "{{ not var('in_build', false) }}"}
          arguments: {columns: [run_id, criterion, judge_version]}
    columns:
      - name: run_id
        description: "{{ doc('run_id') }}"
      - name: criterion
        description: "{{ doc('criterion') }}"
      - name: score
        description: "{{ doc('score') }}"
      - name: judge_version
        description: "{{ doc('judge_version') }}"
      - name: judged_at
        description: When it was judged, in UTC. Null if not stated.
      - name: confidence
        description: The judge's confidence, from 0 to 1. Null if not stated.
      - name: reason
        description: The judge's reason, or why there is no verdict. Null if none.
      - name: span_id
        description: "{{ doc('span_meant') }}"
      - name: step_scores
        description: >-
          The `span_id` and `score` of each step that a tracing tool scored. The row's `score` is
          their mean. Null if only the whole run was scored.
      - name: status
        description: &status >-
          `scored`; `abstained` for want of evidence; `error` if the last call gave no verdict;
          `pending` if none has been made. The last three have a null score.
      - name: is_sampled
        description: >-
          Whether it counts in the judge's metrics. False for a run that was judged only for
          calibration or grading. True for an imported verdict.
      - name: source_file
        description: "{{ doc('source_file') }}"
      - name: loaded_at
        description: "{{ doc('loaded_at') }}"

  - name: judge_versions
    description: One row per criterion and judge version.
    columns:
      - name: criterion
        description: "{{ doc('criterion') }}"
      - name: judge_version
        description: "{{ doc('judge_version') }}"
      - name: preference
        description: 1 for the version that eval_records shows (the configured one, else the newest), and so on.
      - name: first_judged_at
        description: When it first judged the criterion, in UTC.
      - name: position
        description: 1 for the oldest version, and so on.
      - name: is_configured
        description: Whether the `judge` section describes or names this version.

  - name: judge_label_pairs
    description: >-
      One row per run, criterion and judge version with both a score and a human label. A run on
      which the reviewers are evenly split has none.
    columns:
      - name: run_id
        description: "{{ doc('run_id') }}"
      - name: criterion
        description: "{{ doc('criterion') }}"
      - name: judge_version
        description: "{{ doc('judge_version') }}"
      - name: judge_score
        description: The judge's score, as given.
      - name: human_score
        description: The adjudicated label, else the mean of the reviewers' labels.
      - name: judge_grade
        description: The judge's score, rounded to the nearest whole one if all the labels are whole.
      - name: human_grade
        description: The human score, rounded likewise, which on a pass/fail scale is the majority.
      - name: is_agreed
        description: Whether the two grades are equal.

  - name: pairwise_verdicts
    description: One row per pair of runs, order of showing, criterion and judge version.
    columns:
      - name: first_run_id
        description: The run that was shown first.
      - name: second_run_id
        description: The run that was shown second.
      - name: criterion
        description: "{{ doc('criterion') }}"
      - name: judge_version
        description: "{{ doc('judge_version') }}"
      - name: score
        description: 1 if the first won, 0 if the second did, 0.5 for a tie. Null without a verdict.
      - name: status
        description: *status
      - name: reason
        description: The judge's reason, or why there is no verdict. Null if none.

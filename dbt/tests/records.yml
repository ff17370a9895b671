anchors:
  - &batch_of_a_and_b
    macros: {batch_runs: "(select unnest(['a', 'b']) as run_id, 0 as batch_part)"}
  - &changed_runs {input: "source('feedback', 'changed_runs')", rows: []} # the override stands for it
  - &no_aliases {input: "source('turns', 'run_aliases')", rows: []}
  - &two_files
    input: ref('stg_files')
    format: sql
    rows: |
      select *, map {'signal': 'thumbs_down'} as given
      from (values (1, 'first.csv', timestamptz '2026-03-01'), (2, 'second.csv', timestamptz '2026-03-09'))
          as files (file_id, path, loaded_at)

unit_tests:
  - name: feedback_that_is_loaded_late_does_not_replace_newer_feedback
    model: stg_feedback
    overrides: *batch_of_a_and_b
    given:
      - *no_aliases
      - *changed_runs
      - *two_files
      - input: source('raw', 'feedback')
        rows:
          - {file_id: 1, run_id: a, signal: rating, value: 5, created_at: "2026-02-20"}
          - {file_id: 2, run_id: a, signal: rating, value: 1, created_at: "2026-02-10"}
    expect:
      rows: [{run_id: a, value: 5}]

  - name: of_feedback_given_at_one_time_the_last_record_of_the_last_file_counts
    model: stg_feedback
    overrides: *batch_of_a_and_b
    given:
      - *no_aliases
      - *changed_runs
      - *two_files
      - input: source('raw', 'feedback')
        rows:
          - {file_id: 2, record_number: 1, run_id: a, signal: rating, value: 2, created_at: "2026-02-20"}
          - {file_id: 2, record_number: 2, run_id: a, signal: rating, value: 3, created_at: "2026-02-20"}
          - {file_id: 1, record_number: 9, run_id: a, signal: rating, value: 1, created_at: "2026-02-20"}
    expect:
      rows: [{value: 3}]

  - name: feedback_with_no_signal_takes_that_of_its_source
    model: stg_feedback
    overrides: *batch_of_a_and_b
    given:
      - *no_aliases
      - *changed_runs
      - *two_files
      - input: source('raw', 'feedback')
        rows: [{file_id: 1, run_id: a, signal: null}, {file_id: 1, run_id: b, signal: thanks}]
    expect:
      rows: [{run_id: a, signal: thumbs_down}, {run_id: b, signal: thanks}]

  - name: a_late_outcome_replaces_the_one_that_came_with_the_run
    model: int_outcome_metrics
    overrides: *batch_of_a_and_b
    given:
      - *changed_runs
      - input: ref('agent_runs')
        rows:
          - {run_id: a, outcomes: '{"success": "yes"}'}
          - {run_id: b, outcomes: '{"success": "yes", "refunded": "perhaps"}'}
      - input: ref('stg_outcomes')
        format: sql
        rows: select 'a' as run_id, 'success' as name, 0.0 as value
    expect:
      rows:
        - {run_id: a, metric: outcome.success, value: 0}
        - {run_id: b, metric: outcome.success, value: 1}
        - {run_id: b, metric: outcome.refunded, value: null}

  - name: a_label_is_off_the_scale_or_outdated_by_the_rubric
    model: stg_labels
    given:
      - *no_aliases
      - *two_files
      - input: source('settings', 'rubric')
        rows: [{criterion: tone, version: "2", lowest: 1, highest: 5}]
      - input: source('raw', 'labels')
        rows:
          - {file_id: 1, run_id: top, criterion: tone, reviewer: r1, score: 5, withdrawn: false, criterion_version: null}
          - {file_id: 1, run_id: over, criterion: tone, reviewer: r1, score: 6, withdrawn: false, criterion_version: "2"}
          - {file_id: 1, run_id: old, criterion: tone, reviewer: r1, score: 3, withdrawn: false, criterion_version: "1"}
    expect:
      rows:
        - {run_id: top, is_off_scale: false, is_outdated: false}
        - {run_id: over, is_off_scale: true, is_outdated: false}
        - {run_id: old, is_off_scale: false, is_outdated: true}

  - name: a_reviewer_who_relabels_counts_once_and_one_who_withdraws_not_at_all
    model: human_labels
    overrides: *batch_of_a_and_b
    given:
      - *changed_runs
      - input: ref('stg_labels')
        format: sql
        rows: |
          select *, 'a' as run_id, 'tone' as criterion, false as adjudicated, false as is_outdated,
              false as is_off_scale, 1 as file_id, now() as loaded_at, now() as labeled_at,
              '' as span_id, '' as severity, '' as note, '' as criterion_version, '' as source_file,
              null::varchar as step_id
          from (values (1, 'r1', 1, false), (2, 'r1', 4, false), (3, 'r2', 5, false), (4, 'r2', 5, true))
              as labels (record_number, reviewer, score, withdrawn)
    expect:
      rows: [{reviewer: r1, score: 4}]

  - name: an_adjudicated_score_beats_the_mean_of_the_reviewers
    model: int_label_metrics
    overrides: *batch_of_a_and_b
    given:
      - *changed_runs
      - input: ref('human_labels')
        rows:
          - {run_id: a, criterion: tone, reviewer: r1, score: 1, adjudicated: false}
          - {run_id: a, criterion: tone, reviewer: r2, score: 4, adjudicated: false}
          - {run_id: b, criterion: tone, reviewer: r1, score: 1, adjudicated: false}
          - {run_id: b, criterion: tone, reviewer: r2, score: 5, adjudicated: true}
    expect:
      rows: [{run_id: a, value: 2.5}, {run_id: b, value: 5}]

  - name: of_judge_versions_first_used_together_v10_is_newer_than_v9
    model: judge_versions
    given:
      - {input: "source('judges', 'judge_requests')", rows: []}
      - {input: "source('judge_settings', 'configured_judges')", rows: []}
      - input: ref('stg_judge_versions')
        format: sql
        rows: select 'tone' as criterion, unnest(['v10', 'v9']) as judge_version, now() as first_judged_at
    expect:
      rows: [{judge_version: v10, preference: 1}, {judge_version: v9, preference: 2}]

  - name: a_grade_passes_only_if_every_grader_does_and_fails_if_any_does
    model: int_grade_metrics
    overrides: *batch_of_a_and_b
    given:
      - {input: "source('settings', 'scored_graders')", rows: []}
      - *changed_runs
      - {input: ref('agent_runs'), rows: []}
      - input: ref('run_grades')
        rows:
          - {run_id: a, dimension: task, grader: answer, verdict: pass}
          - {run_id: a, dimension: task, grader: path, verdict: abstain}
          - {run_id: b, dimension: task, grader: answer, verdict: fail}
          - {run_id: b, dimension: task, grader: path, verdict: abstain}
    expect:
      rows:
        - {run_id: a, metric: grade.answer, value: 1}
        - {run_id: a, metric: grade.path, value: null}
        - {run_id: a, metric: grade.task, value: null}
        - {run_id: b, metric: grade.answer, value: 0}
        - {run_id: b, metric: grade.path, value: null}
        - {run_id: b, metric: grade.task, value: 0}

  - name: an_orphan_label_gives_no_metric_until_its_run_arrives
    model: run_metrics
    overrides: *batch_of_a_and_b
    given:
      - *changed_runs
      - {input: ref('agent_runs'), rows: [{run_id: a}]}
      - input: ref('int_label_metrics')
        format: sql
        rows: select unnest(['a', 'b']) as run_id, 'human.tone' as metric, '' as scorer_version, 4 as value
      - {input: ref('llm_judge_results'), rows: []}
      - {input: ref('judge_label_pairs'), rows: []}
      - {input: ref('judge_versions'), rows: []}
      - &no_metrics
        input: ref('int_outcome_metrics')
        format: sql
        rows: select '' as run_id, '' as metric, '' as scorer_version, 0 as value where false
      - {<<: *no_metrics, input: ref('int_feedback_metrics')}
      - {<<: *no_metrics, input: ref('int_grade_metrics')}
    expect:
      rows: [{run_id: a, metric: human.tone, value: 4}]

  - name: orphan_labels_are_counted_and_a_corrected_outcome_counts_once
    model: unmatched_records
    given:
      - *no_aliases
      - {input: ref('agent_runs'), rows: [{run_id: a}]}
      - {input: ref('human_labels'), rows: [{run_id: a}, {run_id: b}, {run_id: b}]}
      - {input: ref('llm_judge_results'), rows: []}
      - {input: ref('user_feedback_signals'), rows: []}
      - input: source('raw', 'outcomes')
        rows: [{run_id: b, name: success, value: 1}, {run_id: b, name: success, value: 0}]
    expect:
      rows:
        - {kind: labels, run_id: b, record_count: 2}
        - {kind: outcomes, run_id: b, record_count: 1}

  - name: a_file_that_is_read_again_adds_only_its_new_rejections_and_is_refused_once
    model: input_loads
    given:
      - input: source('raw', 'files')
        rows:
          - {file_id: 1, path: junk.csv, kind: labels, stamp: first, loaded_at: "2026-03-01"}
          - {file_id: 2, path: junk.csv, kind: labels, stamp: second, loaded_at: "2026-03-02"}
      - input: source('raw', 'rejections')
        rows: [{file_id: 1}, {file_id: 1}, {file_id: 2}, {file_id: 2}, {file_id: 2}]
      - {input: ref('agent_runs'), rows: []}
      - {input: "source('raw', 'deliveries')", rows: []}
      - &no_copies {input: "source('raw', 'copies')", rows: []}
      - &no_labels {input: "source('raw', 'labels')", rows: []}
      - &no_judgments {input: "source('raw', 'judgments')", rows: []}
      - &no_feedback {input: "source('raw', 'feedback')", rows: []}
      - &no_outcomes {input: "source('raw', 'outcomes')", rows: []}
    expect:
      rows:
        - {rejected_count: 2, refused_file_count: 1}
        - {rejected_count: 1, refused_file_count: 0}

  - name: a_run_counts_in_the_load_of_its_latest_span_and_not_of_a_copy
    model: input_loads
    given:
      - input: source('raw', 'files')
        rows:
          - {file_id: 1, path: start.json, kind: traces, stamp: s, loaded_at: "2026-03-01"}
          - {file_id: 2, path: end.json, kind: traces, stamp: s, loaded_at: "2026-03-02"}
          - {file_id: 3, path: copy.json, kind: traces, stamp: s, loaded_at: "2026-03-03"}
      - input: source('raw', 'deliveries')
        rows:
          - {file_id: 1, trace_id: a, is_copy: false}
          - {file_id: 2, trace_id: a, is_copy: false}
          - {file_id: 3, trace_id: a, is_copy: true}
      - {input: ref('agent_runs'), rows: [{trace_id: a, trace_status: incomplete}]}
      - {input: "source('raw', 'rejections')", rows: []}
      - *no_copies
      - *no_labels
      - *no_judgments
      - *no_feedback
      - *no_outcomes
    expect:
      rows:
        - {loaded_at: "2026-03-01", record_count: 0, broken_count: 0}
        - {loaded_at: "2026-03-02", record_count: 1, broken_count: 1}
        - {loaded_at: "2026-03-03", record_count: 0, broken_count: 0}

models:
  - name: human_labels
    description: >-
      One row per run, criterion and reviewer: the latest label, even if its run has not arrived.
      A reviewer who went on to adjudicate has a second row for that.
    data_tests:
      - one_row_per:
          name: human_labels_has_its_grain
          config: {enabled: "{{ not var('in_build', false) }}"}
          arguments: {columns: [run_id, criterion, reviewer, adjudicated]}
    columns:
      - name: run_id
        description: "{{ doc('run_id') }}"
      - name: criterion
        description: "{{ doc('criterion') }}"
      - name: score
        description: "{{ doc('score') }}"
      - name: reviewer
        description: Who gave the label.
      - name: labeled_at
        description: When it was given, in UTC. Null if not stated.
      - name: span_id
        description: "{{ doc('span_meant') }}"
      - name: step_scores
        description: >-
          The `span_id` and `score` of each step that a tracing tool scored. The row's `score` is
          their mean. Null if only the whole run was scored.
      - name: severity
        description: How bad the reviewer found the fault. Null if not stated.
      - name: note
        description: The reviewer's note. Null if none.
      - name: adjudicated
        description: Whether this label settles a disagreement, and so overrides the others.
      - name: criterion_version
        description: The version of the rubric's question that it answers. Null if not stated.
      - name: source_file
        description: "{{ doc('source_file') }}"
      - name: loaded_at
        description: "{{ doc('loaded_at') }}"

  - name: int_label_metrics
    description: >-
      One row per changed run and criterion. An adjudicated label wins, else the mean over
      reviewers.
    columns:
      - name: run_id
        description: "{{ doc('run_id') }}"
      - name: metric
        description: "{{ doc('metric') }}"
      - name: scorer_version
        description: "{{ doc('scorer_version') }}"
      - name: value
        description: "{{ doc('metric_value') }}"

  - name: int_refused_labels
    description: >-
      One row per latest label outside its criterion's scale, and one per file and criterion with
      labels of another version.
    columns:
      - name: source_file
        description: "{{ doc('source_file') }}"
      - name: reason
        description: Why it does not count, and what to do.

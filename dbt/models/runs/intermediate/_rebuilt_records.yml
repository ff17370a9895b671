models:
  - name: rebuilt_records
    description: >-
      One row per rebuilt run and raw record that it came from. Retention reads it to find a run's
      text in the raw tables (pipeline/removal/). It is a view, so other builds pay nothing for it.
    columns:
      - name: run_id
        description: "{{ doc('run_id') }}"
      - name: trace_id
        description: The trace id that the record is stored under.
      - name: record_id
        description: The key of the record in `raw.kept_runs`.
      - name: is_named_by_input
        description: Whether a field of the run, such as its task, is the text of its input.

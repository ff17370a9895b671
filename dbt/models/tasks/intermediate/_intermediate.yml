models:
  - name: int_changed_runs
    description: >-
      One row per run with any new input. Enrich starts its list of `changed_runs` from these.
    columns:
      - name: run_id
        description: "{{ doc('run_id') }}"

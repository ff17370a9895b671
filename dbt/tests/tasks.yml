unit_tests:
  - name: a_typing_mistake_retires_no_task_but_a_clean_file_without_it_does
    model: stg_tasks
    given:
      - input: ref('stg_files')
        format: sql
        rows: |
          select *, 'tasks' as kind, is_current as is_new
          from (values (1, 'typo.csv', false), (2, 'typo.csv', true),
                       (3, 'clean.csv', false), (4, 'clean.csv', true))
              as files (file_id, path, is_current)
      - input: source('raw', 'rejections')
        rows: [{file_id: 2}]
      - input: source('raw', 'tasks')
        rows: [{file_id: 1, task_id: mistyped}, {file_id: 3, task_id: removed}]
    expect:
      rows:
        - {task_id: mistyped, is_in_force: true}
        - {task_id: removed, is_in_force: false}

  - name: what_a_task_says_of_a_cohort_beats_what_its_run_says
    model: run_cohorts
    overrides:
      macros: {batch_runs: "(select 'a' as run_id, 0 as batch_part)"}
    given:
      - {input: ref('int_changed_runs'), rows: []}
      - {input: "source('settings', 'build')", rows: []}
      - input: ref('agent_runs')
        rows: [{run_id: a, task_id: t, cohorts: '{"tier": "free", "language": "de"}'}]
      - input: ref('tasks')
        rows: [{task_id: t, cohorts: '{"tier": "paid"}'}]
    expect:
      rows:
        - {cohort: tier, cohort_value: paid}
        - {cohort: language, cohort_value: de}

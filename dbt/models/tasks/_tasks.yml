models:
  - name: tasks
    description: One row per task that is, or ever was, in tasks/.
    data_tests:
      - one_row_per:
          name: tasks_has_its_grain
          config: {enabled: "{{ not var('in_build', false) }}"}
          arguments: {columns: [task_id]}
    columns:
      - name: task_id
        description: The task's id.
      - name: is_retired
        description: Whether it has been taken out of tasks/.
      - name: input
        description: What the agent is asked. With `turns`, the first of them. Null if not given.
      - name: turns
        description: The user's messages, in order. Null if the task is no scripted conversation.
      - name: goal
        description: What a simulated user wants. Null if the task has none.
      - name: ideal
        description: The reference answer. Null if not given.
      - name: expected_tools
        description: The tool calls that a right run makes, as JSON. Null if not given.
      - name: contract
        description: The task's own contract, as JSON. Null if it has none.
      - name: cluster_id
        description: "{{ doc('cluster_id') }}"
      - name: cohorts
        description: A JSON object of the cohorts that the task declares.
      - name: sets
        description: The named sets that the task is in.
      - name: attributes
        description: The task's other columns, as JSON. Null if it has none.
      - name: task_version
        description: "{{ doc('task_version') }}"
      - name: edited_at
        description: When each change of its task_version was loaded, oldest first.
      - name: source_file
        description: "{{ doc('source_file') }}"

  - name: run_cohorts
    description: >-
      One row per run and cohort value. Besides declared cohorts there are `day` (UTC) and `set`.
    columns:
      - name: run_id
        description: "{{ doc('run_id') }}"
      - name: cohort
        description: What the runs are sliced by.
      - name: cohort_value
        description: The slice that the run is in.

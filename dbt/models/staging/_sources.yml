sources:
  - name: raw
    description: What was loaded, redacted and never changed. sql/migrations defines the columns.
    database: raw
    schema: main
    tables:
      - {name: files, description: One row each time a file is read or found gone.}
      - name: copies
        description: One row per stored record that another path delivered again.
        config: {meta: {dagster: {asset_key: [raw, files]}}}
      - name: rejections
        description: One row per record refused in a reading of a file.
        config: {meta: {dagster: {asset_key: [raw, files]}}}
      - {name: spans, description: One row per version of a span.}
      - name: messages
        description: One row per distinct message.
        config: {meta: {dagster: {asset_key: [raw, spans]}}}
      - name: deliveries
        description: One row per file and trace that it held.
        config: {meta: {dagster: {asset_key: [raw, spans]}}}
      - {name: labels, description: One row per version of a human label.}
      - {name: judgments, description: One row per version of a judge's verdict.}
      - {name: feedback, description: One row per version of a feedback event.}
      - {name: outcomes, description: One row per version of a late outcome.}
      - name: kept_runs
        description: One row per record whose text has expired.
        config: {meta: {dagster: {asset_key: [raw, spans]}}}
      - {name: tasks, description: One row per task in each reading of a task file.}

  - name: settings
    description: >
      evalhouse.yml as tables, written at the start of each build. Users' text reaches the models
      as data, never as SQL.
    database: scratch
    schema: settings
    config: {meta: {dagster: {asset_key: [settings]}}}
    tables:
      - {name: build, description: "One row, which says when this build began and what it has to redo."}
      - {name: path_sources, description: One row per loaded path that falls under a source.}
      - {name: field_keys, description: One row per attribute that can give a field of a run.}
      - {name: field_values, description: One row per field that a source sets.}
      - {name: task_aliases, description: One row per redacted form of a task's id.}
      - {name: due_records, description: One row per record that is about to expire.}
      - {name: redone, description: One row per run or trace that was erased or has changed outside any file.}
      - {name: links, description: One row per trace that is being joined to others as one run.}
      - {name: stale_runs, description: One row per run that those traces were until now.}
      - {name: shown_names, description: "One row per file name, with its redacted form."}
      - {name: rubric, description: One row per criterion with its version and scale.}
      - {name: scored_graders, description: One row per grader whose score is a metric.}
      - {name: span_roles, description: One row per name or pattern under `spans` with its role.}
      - {name: prices, description: One row per model in the price table.}

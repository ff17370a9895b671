models:
  - name: input_loads
    description: One row per build that read files, and kind of input.
    columns:
      - name: loaded_at
        description: When the files were read.
      - &kind
        name: kind
        description: The kind of input, such as traces or labels.
      - name: file_count
        description: Files that were new or had changed.
      - name: refused_file_count
        description: New files of which nothing could be read.
      - name: record_count
        description: New records. For traces, the runs whose latest span came then.
      - name: rejected_count
        description: Rejections, beyond those of each file's reading before.
      - name: broken_count
        description: Those of the runs that are incomplete or malformed now.

  - name: unmatched_records
    description: One row per kind of input and run id that it names, where no such run has arrived.
    columns:
      - *kind
      - name: run_id
        description: The id as the input gives it.
      - name: record_count
        description: The records that wait for the run.

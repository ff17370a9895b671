unit_tests:
  - name: of_a_repeated_span_the_ended_copy_counts_and_then_the_later_one
    model: int_current_spans
    given:
      - input: ref('int_assigned_spans')
        format: sql
        rows: |
          select *, 'a' as run_id, 'a' as trace_id, 0 as part_hash, 0 as source, 0 as position,
              1 as record_number, 5 as started_ns, false as is_whole, false as is_fragment,
              false as is_root, false as has_shared_id
          from (values (1, 7, 1, true), (2, 7, 2, true), (3, 7, 3, false), (4, 8, 1, true))
              as spans (span_row, span_hash, file_id, has_ended)
      - &one_run
        input: ref('int_rebuilt_runs')
        rows: [{run_id: a, run_key: 1, batch_part: 0}]
      - &stored_spans
        input: source('raw', 'spans')
        format: sql
        rows: |
          select *, '' as part
          from (values (1, 'repeated'), (2, 'repeated'), (3, 'repeated'), (4, 'single'))
              as spans (rowid, span_id)
    expect:
      rows: [{span_row: 2}, {span_row: 4}]

  - name: a_later_version_of_a_whole_run_replaces_all_spans_of_the_earlier
    model: int_current_spans
    given:
      - input: ref('int_assigned_spans')
        format: sql
        rows: |
          select *, 'a' as run_id, 'a' as trace_id, 0 as part_hash, 0 as source,
              1 as record_number, 5 as started_ns, true as is_whole, false as is_fragment,
              true as has_ended, position = 0 as is_root, false as has_shared_id
          from (values (1, 7, 1, 0), (4, 8, 1, 1), (2, 7, 2, 0))
              as spans (span_row, span_hash, file_id, position)
      - *one_run
      - *stored_spans
    expect:
      rows: [{span_row: 2}]

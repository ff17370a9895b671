unit_tests:
  - name: of_a_repeated_span_the_ended_copy_counts_and_then_the_one_loaded_later
    model: int_span_versions
    given:
      - input: ref('int_named_spans')
        format: sql
        rows: |
          select *, 'a' as run_id, 0 as part_hash, 0 as source, false as is_whole,
              0 as text_bytes, 0 as message_count
          from (values (1, 7, true), (2, 7, true), (3, 7, false), (4, 8, true))
              as spans (span_row, span_hash, has_ended)
      - &three_nights
        input: ref('stg_files')
        format: sql
        rows: |
          select range as file_id, date '2026-12-01' + range::integer as loaded_at from range(1, 4)
      - input: source('raw', 'spans')
        format: sql
        rows: |
          select *, '' as part, 1 as record_number, 'other' as kind, '' as name, '' as input,
              '' as answer, []::uuid[] as output_message_ids
          from (values (1, 'twice', 1, 9), (2, 'twice', 2, 5), (3, 'twice', 3, 5), (4, 'once', 1, 5))
              as spans (rowid, span_id, file_id, started_ns)
    expect:
      rows: [{span_row: 2, version: 1}, {span_row: 1, version: 2}, {span_row: 3, version: 3}]

  - name: a_span_that_called_another_tool_belongs_to_another_attempt
    model: int_span_versions
    given:
      - input: ref('int_named_spans')
        format: sql
        rows: |
          select range as span_row, 7 as span_hash, true as has_ended, 'a' as run_id, 0 as part_hash,
              0 as source, false as is_whole, 0 as text_bytes, 0 as message_count
          from range(1, 4)
      - *three_nights
      - input: source('raw', 'spans')
        format: sql
        rows: |
          select *, rowid as file_id, 'call' as span_id, '' as part, 1 as record_number,
              5 as started_ns, 'tool' as kind, '' as input, '' as answer,
              []::uuid[] as output_message_ids
          from (values (1, 'refund'), (2, 'lookup'), (3, 'lookup')) as spans (rowid, name)
    expect:
      rows:
        - {span_row: 1, is_other_attempt: true}
        - {span_row: 2, is_other_attempt: false}
        - {span_row: 3, is_other_attempt: false}

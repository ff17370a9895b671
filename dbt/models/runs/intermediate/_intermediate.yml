models:
  - name: int_span_deliveries
    description: >-
      One row per stored span of each trace with new input, and per source that delivered it.
    columns:
      - name: span_row
        description: "{{ doc('span_row') }}"
      - name: file_id
        description: "{{ doc('file_id') }}"
      - name: record_number
        description: "{{ doc('record_number') }}"
      - name: position
        description: "{{ doc('raw_position') }}"
      - name: trace_id
        description: "{{ doc('trace_id') }}"
      - name: span_hash
        description: A hash of its `span_id`, to find the few spans that may share one.
      - name: part_hash
        description: A hash of the fragment's name.
      - name: is_fragment
        description: Whether it adds to a span, rather than being one.
      - name: is_whole
        description: Whether the record is a whole run.
      - name: whole_record
        description: A number for the record, in the order of loading. Null for loose spans.
      - name: is_root
        description: Whether the span has no parent.
      - name: started_ns
        description: Its start, in nanoseconds since 1970.
      - name: has_ended
        description: Whether it has an end time.
      - name: message_count
        description: How many messages it holds.
      - name: text_bytes
        description: The size of its input and output.
      - name: delivery_file_id
        description: The reading that delivered it, which differs from file_id for a copy.
      - name: source
        description: "{{ doc('source') }}"

  - name: int_shared_ids
    description: >-
      One row per delivery of a trace id that runs of different versions, tasks or trials claim.
    columns:
      - name: run_id
        description: "{{ doc('run_id') }}"
      - name: trace_id
        description: "{{ doc('trace_id') }}"
      - name: delivery_file_id
        description: The reading that delivered the claim.
      - name: source
        description: "{{ doc('source') }}"
      - name: whole_record
        description: The number of a whole run's record. Null for loose spans.

  - name: int_named_spans
    description: >-
      One row per delivery of a span and run that it names. It has the columns of
      `int_span_deliveries`, and these.
    columns:
      - name: run_id
        description: "{{ doc('run_id') }}"
      - name: has_shared_id
        description: Whether another run has the same trace id.

  - name: int_joined_spans
    description: >-
      One row per delivery of a span, under the run that its trace is joined to. It has the columns
      of `int_assigned_spans`, and this.
    columns:
      - name: trace_number
        description: The place of the span's trace in that run, from 1.

  - name: int_span_versions
    description: One row per version of each loose span that came more than once.
    columns:
      - name: run_id
        description: "{{ doc('run_id') }}"
      - name: span_row
        description: "{{ doc('span_row') }}"
      - name: source
        description: "{{ doc('source') }}"
      - name: version
        description: 1 for the version that counts, 2 for the one before it, and so on.
      - name: version_count
        description: How many versions the span has.
      - name: is_other_attempt
        description: Whether it holds a call or a reply that the version which counts does not.

  - name: int_rival_records
    description: >-
      One row per record of each run that has several. A whole run is a record, and so are a run's
      loose spans together. A record that is neither main, superseded nor added was corrected.
    columns:
      - name: run_id
        description: "{{ doc('run_id') }}"
      - name: whole_record
        description: The number of a whole run's record. Null for loose spans.
      - name: source
        description: The source that delivered a whole run. Null for loose spans.
      - name: is_main
        description: Whether the run takes its steps from this record.
      - name: is_superseded
        description: Whether it tells of another attempt, which becomes a run of its own.
      - name: is_added
        description: Whether the run takes its fields, and any value that the main record lacks.
      - name: precedence
        description: Where the run's records give a field different values, the lowest counts.

  - name: int_assigned_spans
    description: >-
      One row per span that counts and run that it belongs to. It has the columns of
      `int_named_spans`, `is_added` and `precedence` from `int_rival_records`, and this.
    columns:
      - name: superseded_by
        description: The run that replaced the span's attempt. Null if none did.

  - name: int_added_values
    description: >-
      One row per run with added records: their input, answer, error, start, latency, tokens and cost.
    columns:
      - name: run_key
        description: "{{ doc('run_key') }}"

  - name: int_rebuilt_runs
    description: One row per run with new spans. The models under runs/ rebuild these from their spans.
    columns:
      - name: run_id
        description: "{{ doc('run_id') }}"
      - name: run_key
        description: "{{ doc('run_key') }}"
      - name: superseded_by
        description: The run that replaced this attempt. Null if none did.
      - name: batch_part
        description: The part of the batch that the run is derived in.
      - name: load_order
        description: The place of the run's first record, by file and then within the file.
      - name: first_file_id
        description: The reading of a file that brought that record.

  - name: int_current_spans
    description: >-
      One row per run, span and fragment: where its latest version lies in the raw table.
    columns:
      - name: span_key
        description: "{{ doc('span_key') }}"
      - name: run_key
        description: "{{ doc('run_key') }}"
      - name: run_id
        description: "{{ doc('run_id') }}"
      - name: trace_id
        description: "{{ doc('trace_id') }}"
      - name: span_row
        description: "{{ doc('span_row') }}"
      - name: span_hash
        description: A hash of its `span_id`, to find the few spans that may share one.
      - name: file_id
        description: "{{ doc('file_id') }}"
      - name: record_number
        description: "{{ doc('record_number') }}"
      - name: source
        description: "{{ doc('source') }}"
      - name: is_fragment
        description: Whether it adds to a span or to the run, rather than being a span.
      - name: is_root
        description: Whether the span has no parent.
      - name: is_whole
        description: Whether the record is a whole run.
      - name: is_added
        description: Whether it heads a record that only adds values to the run, such as a results row.
      - name: precedence
        description: Where the run's records give a field different values, the lowest counts.
      - name: has_shared_id
        description: Whether another run has the same trace id.
      - name: batch_part
        description: The part of the batch that the run is derived in.

  - name: int_merged_fragments
    description: >-
      One row per span that came in fragments: the columns of the raw table, with the fragments
      merged in.
    columns:
      - name: span_key
        description: "{{ doc('span_key') }}"

  - name: int_merged_spans
    description: >-
      One row per span of the part, with the stored columns that decide its place and kind.
    columns:
      - name: span_key
        description: "{{ doc('span_key') }}"
      - name: span_row
        description: "{{ doc('span_row') }}"
      - name: run_key
        description: "{{ doc('run_key') }}"
      - name: has_shared_id
        description: Whether another run has the same trace id.
      - name: span_id
        description: "{{ doc('span_id') }}"
      - name: parent_span_id
        description: Its parent. Null for a root.
      - name: position
        description: "{{ doc('raw_position') }}"
      - name: kind
        description: What the step is, such as `model` or `tool`.
      - name: name
        description: The span's name, or its tool's.
      - name: started_ns
        description: Its start, in nanoseconds since 1970.
      - name: ended_ns
        description: Its end, in nanoseconds since 1970.
      - name: model
        description: The model.
      - name: response_id
        description: The provider's id for the response.
      - name: input_tokens
        description: Tokens sent, cached ones included.
      - name: output_tokens
        description: Tokens written, reasoning included.
      - name: cache_read_tokens
        description: The input tokens that were read from a cache.
      - name: cache_write_tokens
        description: The input tokens that were written to a cache.
      - name: reasoning_tokens
        description: The output tokens spent on reasoning.
      - name: cost_usd
        description: US dollars, as recorded.
      - name: input_message_ids
        description: The messages that were sent, in order.
      - name: output_message_ids
        description: The messages that came back, in order.

  - name: int_span_tree
    description: One row per span that can be reached from the top of its run.
    columns:
      - name: span_key
        description: "{{ doc('span_key') }}"
      - name: depth
        description: How many spans stand above it.
      - name: outer_model_key
        description: The outermost of the nested model spans that it is in.
      - name: wrapper_key
        description: For a model span, the model span that wraps it.
      - name: run_key
        description: "{{ doc('run_key') }}"
      - name: kind
        description: Its kind, as the config may have changed it.
      - name: is_echo
        description: Whether it repeats the tool or embedding span that it is in.
      - name: echoed_tool_key
        description: For such a tool span, the outermost span of its call.
      - name: is_evaluation
        description: Whether it is an evaluator, or stands inside one.
      - name: progress_event
        description: The event of its call that it reports, such as `start`.
      - name: is_plumbing
        description: Whether the config names it as plumbing.
      - name: is_guarding
        description: Whether it stands inside a guardrail.
      - name: unread_messages
        description: Which side, `input` or `output`, had messages in an unknown shape.
      - name: stated_input_tokens
        description: The input tokens that a tool states for the whole trace.
      - name: stated_cost_usd
        description: The cost that a tool states for the whole trace.
      - name: is_delegated
        description: Whether an agent or tool span stands above it.
      - name: is_input_tokens_above
        description: >-
          Whether a span above this one reports input_tokens, and so includes this one's.
      - name: is_output_tokens_above
        description: >-
          Whether a span above this one reports output_tokens, and so includes this one's.
      - name: is_cost_usd_above
        description: Whether a span above this one reports cost_usd, and so includes this one's.

  - name: int_repeated_calls
    description: >-
      One row per span of a model or tool call that was recorded more than once. The span that
      stands for the call has what any of them says about it.
    columns:
      - name: span_key
        description: "{{ doc('span_key') }}"
      - name: model
        description: The model.
      - name: input_tokens
        description: Tokens sent, cached ones included.
      - name: output_tokens
        description: Tokens written, reasoning included.
      - name: cache_read_tokens
        description: The input tokens that were read from a cache.
      - name: cache_write_tokens
        description: The input tokens that were written to a cache.
      - name: reasoning_tokens
        description: The output tokens spent on reasoning.
      - name: cost_usd
        description: US dollars, as recorded.
      - name: input_message_ids
        description: The messages that were sent, in order.
      - name: output_message_ids
        description: The messages that came back, in order.
      - name: response_id
        description: The provider's id of the response.
      - name: call_id
        description: "{{ doc('call_id') }}"
      - name: input
        description: A tool's arguments.
      - name: output
        description: A tool's result.
      - name: has_failed
        description: Whether another span of the call reports its failure.
      - name: error
        description: That failure.
      - name: is_echo
        description: Whether it records a call that another span stands for.

  - name: int_steps
    description: >-
      One row per span of a rebuilt run, less its evaluators: the span's place and kind.
    columns:
      - name: span_key
        description: "{{ doc('span_key') }}"
      - name: span_row
        description: "{{ doc('span_row') }}"
      - name: run_key
        description: "{{ doc('run_key') }}"
      - name: span_id
        description: "{{ doc('span_id') }}"
      - name: has_shared_id
        description: Whether another run has the same trace id.
      - name: depth
        description: How many spans stand above it. Null in a cycle.
      - name: is_delegated
        description: Whether an agent or tool span stands above it.
      - name: is_input_tokens_above
        description: >-
          Whether a span above this one reports input_tokens, and so includes this one's.
      - name: is_output_tokens_above
        description: >-
          Whether a span above this one reports output_tokens, and so includes this one's.
      - name: is_cost_usd_above
        description: Whether a span above this one reports cost_usd, and so includes this one's.
      - name: kind
        description: Its kind; `other` if it repeats a call.
      - name: is_plumbing
        description: Whether the config names it as plumbing.
      - name: is_guarding
        description: Whether it stands inside a guardrail.
      - name: is_aside
        description: Whether what it was asked and said is no part of the run's conversation.
      - name: is_echo
        description: Whether it records a call that another span stands for.
      - name: unread_messages
        description: Which side, `input` or `output`, had messages in an unknown shape.
      - name: stated_input_tokens
        description: The input tokens that a tool states for the whole trace.
      - name: stated_cost_usd
        description: The cost that a tool states for the whole trace.
      - name: has_messages
        description: Whether it holds any message.
      - name: position
        description: Its place in the run, from 1.

  - name: int_spans
    description: >-
      One row per span of the part, with all that is known of it. It has the columns of `int_steps`
      and `trace_spans`, and these.
    columns:
      - name: trace_id
        description: "{{ doc('trace_id') }}"
      - name: file_id
        description: "{{ doc('file_id') }}"
      - name: is_whole
        description: Whether the run arrived whole.
      - name: defect
        description: What the reader found wrong with its shape.
      - name: started_ns
        description: Its start, in nanoseconds since 1970.
      - name: ended_ns
        description: Its end, in nanoseconds since 1970.
      - name: model
        description: The model.
      - name: input_message_ids
        description: The messages that were sent, in order.
      - name: output_message_ids
        description: The messages that came back, in order.

  - name: int_priced_spans
    description: The rows of `int_spans`, with a cost for the model calls and embeddings that record none.
    columns:
      - name: cost_usd
        description: >-
          US dollars: as recorded, else from the price table.

  - name: int_messages
    description: One row per message of a rebuilt run, without its text.
    columns:
      - name: run_key
        description: "{{ doc('run_key') }}"
      - name: position
        description: The message's place in the conversation, from 1.
      - name: span_position
        description: The place of the first span that holds it.
      - name: message_row
        description: "{{ doc('message_row') }}"
      - name: role
        description: Who wrote it.

  - name: int_model_outputs
    description: One row per message that a model call wrote.
    columns:
      - name: run_key
        description: "{{ doc('run_key') }}"
      - name: span_id
        description: "{{ doc('span_id') }}"
      - name: position
        description: The model span's place in the run.
      - name: place
        description: The message's place among the call's outputs.
      - name: role
        description: Who wrote it, which is a tool where the provider ran that.
      - name: message_row
        description: "{{ doc('message_row') }}"

  - name: int_paused_steps
    description: One row per model call or tool span of a run that paused.
    columns:
      - name: run_key
        description: "{{ doc('run_key') }}"
      - name: position
        description: The span's place in the run.
      - name: has_pause
        description: Whether the run paused between this step's model call and the next.
      - name: decision
        description: The status of the resumption that decides this step. Null if none does.
      - name: is_in_last_stretch
        description: Whether no model call follows.
      - name: is_resumed
        description: Whether a later span runs this paused call again.
      - name: was_paused
        description: Whether this span runs a paused call again.

  - name: int_matched_calls
    description: >-
      One row per tool call: a model's request, the span that ran it, or both.
    columns:
      - name: run_key
        description: "{{ doc('run_key') }}"
      - name: request_order
        description: Sorts the run's calls as they were requested.
      - name: request_span_id
        description: The model span that asked. Null if none did.
      - name: request_position
        description: That span's place in the run.
      - name: call_id
        description: "{{ doc('call_id') }}"
      - name: tool_name
        description: The tool requested.
      - name: arguments
        description: The arguments requested.
      - name: execution_position
        description: The tool span's place in the run. Null if there is none.
      - name: has_output
        description: Whether that span holds the call's result.

  - name: int_run_endings
    description: One row per rebuilt run, with what was asked and how it ended.
    columns:
      - name: run_key
        description: "{{ doc('run_key') }}"
      - name: root_key
        description: The top span's `span_key`.
      - name: input
        description: The first user message.
      - name: final_output
        description: "{{ doc('final_output') }}"
      - name: answer_span_id
        description: The span that gave the answer.
      - name: terminal_state
        description: >-
          `answered`, `error`, `blocked`, or `ended` with no recorded answer.
      - name: error
        description: The error that ended the run.

  - name: int_run_fields
    description: One row per rebuilt run and field.
    columns:
      - name: run_key
        description: "{{ doc('run_key') }}"
      - name: run_id
        description: "{{ doc('run_id') }}"
      - name: field
        description: The field, such as `task_id` or `cohorts.workflow`.
      - name: value
        description: The value that won, as text.
      - name: is_mapped
        description: Whether it came through a source's `fields`.

  - name: int_run_totals
    description: One row per rebuilt run, with its extent and what its model calls spent.
    columns:
      - name: run_key
        description: "{{ doc('run_key') }}"
      - name: input_tokens
        description: "{{ doc('input_tokens') }}"
      - name: output_tokens
        description: "{{ doc('output_tokens') }}"
      - name: cost_usd
        description: "{{ doc('cost_usd') }}"
      - name: model_call_count
        description: How many model calls it made.
      - name: model_name
        description: "{{ doc('model_name') }}"
      - name: model_retry_count
        description: Failed model calls that another followed.
      - name: span_count
        description: How many spans the run has.
      - name: latency_ms
        description: How long the agent took, in milliseconds.
      - name: reading_note
        description: Why the run may not have been read rightly.
      - name: file_id
        description: The last reading that delivered a top span.
      - name: started_ns
        description: Its first start, in nanoseconds since 1970.

  - name: int_run_faults
    description: One row per rebuilt run whose shape is wrong, with its worst fault.
    columns:
      - name: run_key
        description: "{{ doc('run_key') }}"
      - name: trace_status
        description: "{{ doc('trace_status') }}"
      - name: reason
        description: The fault, in words.
      - name: span_id
        description: The span that shows it.
      - name: lacks_root
        description: Whether the fault is a root that has not arrived.

  - name: int_kept_runs
    description: One row per rebuilt run of which something is kept in place of expired text.
    columns:
      - name: run_key
        description: "{{ doc('run_key') }}"
      - name: record_id
        description: The stored record whose text has expired.
      - name: expired_fields
        description: Which kinds of text have expired.
      - name: naming_input
        description: What stands for the first user message, where that names the task.

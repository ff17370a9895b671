models:
  - name: agent_runs
    description: One row per run, with all that its trace says about it.
    data_tests:
      - one_row_per:
          name: agent_runs_has_its_grain
          config: {enabled: "{{ not var('in_build', false) }}"}
          arguments: {columns: [run_id]}
    columns:
      - name: run_id
        description: "{{ doc('run_id') }}"
      - name: trace_id
        description: "{{ doc('trace_id') }}"
      - name: trace_ids
        description: >-
          All its traces, in order: several for the turns of a suite's attempt, or where the agent
          paused. Each of them finds the run.
      - name: origin
        description: "{{ doc('origin') }} `superseded` for an attempt that another has replaced."
      - name: superseded_by
        description: >-
          The run that replaced this attempt by reusing its id. Null if none did. A superseded
          attempt has steps and grades, but no metrics and no row in `eval_records`.
      - name: task_id
        description: "{{ doc('task_id') }}"
      - name: is_task_id_input
        description: Whether `task_id` is the run's first user message, even if that has expired.
      - name: cluster_id
        description: "{{ doc('cluster_id') }}"
      - name: trial
        description: "{{ doc('trial') }}"
      - name: conversation_id
        description: "{{ doc('conversation_id') }}"
      - name: tenant
        description: The customer account that the run acted for. Null if not recorded.
      - name: agent_version
        description: "{{ doc('agent_version') }}"
      - name: prompt_version
        description: "{{ doc('prompt_version') }}"
      - name: model_name
        description: "{{ doc('model_name') }}"
      - name: tool_versions
        description: "{{ doc('tool_versions') }}"
      - name: environment
        description: "{{ doc('environment') }}"
      - name: cohorts
        description: A JSON object of the cohorts that the run itself declares or the config names.
      - name: outcomes
        description: A JSON object of the outcomes that came with the run, as text.
      - name: started_at
        description: "{{ doc('started_at') }}"
      - name: latency_ms
        description: "{{ doc('latency_ms') }}"
      - name: input_tokens
        description: "{{ doc('input_tokens') }}"
      - name: output_tokens
        description: "{{ doc('output_tokens') }}"
      - name: cost_usd
        description: "{{ doc('cost_usd') }}"
      - name: span_count
        description: How many spans the run has.
      - name: model_call_count
        description: How many model calls it made, each counted once.
      - name: tool_call_count
        description: "{{ doc('tool_call_count') }}"
      - name: retry_count
        description: "{{ doc('retry_count') }}"
      - name: input
        description: The first user message. Null if not recorded.
      - name: final_output
        description: "{{ doc('final_output') }}"
      - name: answer_span_id
        description: The span that gave the answer. Null without an answer.
      - name: terminal_state
        description: >-
          `answered`, `error`, `blocked`, `unfinished`, or `ended` with no recorded answer.
      - name: error
        description: The error that ended the run. Null if none.
      - name: trace_status
        description: "{{ doc('trace_status') }}"
        data_tests:
          - accepted_values:
              name: trace_status_is_known
              config: {enabled: "{{ not var('in_build', false) }}"}
              arguments:
                values: [ok, incomplete, malformed]
      - name: trace_status_reason
        description: Why the trace is not ok. Null if it is.
      - name: trace_status_span_id
        description: The span that shows why. Null if the trace is ok.
      - name: reading_note
        description: >-
          Why the run may not have been read rightly, such as messages in an unknown shape, or stated
          totals that differ from its calls' sum. Null if nothing suggests so.
      - name: root_span_id
        description: The top span.
      - name: attributes
        description: A flat JSON object of the root span's attributes, over those of its process.
      - name: source_file
        description: "{{ doc('source_file') }}"
      - name: loaded_at
        description: When the run's first record was loaded.
      - name: load_order
        description: Larger for a run that was loaded later, or stands later in the same file.
      - name: mapped_fields
        description: The run's fields that came through a source's `fields`.
      - name: expired_fields
        description: The fields of `retention` whose text now reads `[expired]` in this run.
      - name: kept_as
        description: The key of the grades and signals that are kept for it. Null if none are.

  - name: trace_spans
    description: >-
      One row per span, as a tree. Tokens and cost stand on model calls only, so they can be summed.
    data_tests:
      - one_row_per:
          name: trace_spans_has_its_grain
          config: {enabled: "{{ not var('in_build', false) }}"}
          arguments: {columns: [run_id, position]}
    columns:
      - name: run_id
        description: "{{ doc('run_id') }}"
      - name: position
        description: The span's place in the run, from 1.
      - name: trace_id
        description: The trace that it is part of, one of the run's `trace_ids`.
      - name: span_id
        description: "{{ doc('span_id') }}"
      - name: parent_span_id
        description: Its parent. Null for a root.
      - name: depth
        description: How many spans stand above it. Null if its ancestors form a cycle.
      - name: kind
        description: >-
          `agent`, `model`, `tool`, `retrieval`, `guardrail`, `handoff`, `approval`,
          `argument_validated`, `effect_claimed`, `effect_completed`, `embedding`, or `other` for
          plumbing and for a second record of one call.
      - name: name
        description: The tool's name, a handoff's target, or else the span's own name.
      - name: status
        description: >-
          `ok`, `error`, `blocked`, or `open` if it never finished.
      - name: error
        description: The error message. Null if none.
      - name: started_at
        description: "{{ doc('started_at') }}"
      - name: latency_ms
        description: "{{ doc('latency_ms') }}"
      - name: model_name
        description: The model. Null if not recorded.
      - name: input_tokens
        description: >-
          Tokens sent, cached ones included. Null if it is no model call, or not recorded.
      - name: output_tokens
        description: >-
          Tokens written, reasoning included. Null if it is no model call, or not recorded.
      - name: cache_read_tokens
        description: >-
          The input tokens that were read from a cache. Null if it is no model call, or not
          recorded.
      - name: cache_write_tokens
        description: >-
          The input tokens that were written to a cache. Null if it is no model call, or not
          recorded.
      - name: reasoning_tokens
        description: >-
          The output tokens spent on reasoning. Null if it is no model call, or not recorded.
      - name: cost_usd
        description: >-
          US dollars: as recorded, else from the price table. Null if it is no model call, or not
          recorded.
      - name: call_id
        description: "{{ doc('call_id') }}"
      - name: input
        description: >-
          A tool's arguments, a retrieval's query, or what an agent was asked. Null if not recorded.
      - name: output
        description: A tool's result, or the retrieved documents. Null if not recorded.
      - name: answer
        description: What an agent span gave back to the user. Null if not recorded.
      - name: retrieved_doc_ids
        description: "{{ doc('retrieved_doc_ids') }}"
      - name: guardrail_action
        description: "{{ doc('guardrail_action') }}"
      - name: attributes
        description: A flat JSON object of the attributes that no column holds. Null if none.
      - name: resource
        description: >-
          A flat JSON object about the process that wrote it. On top and agent spans only.

  - name: trace_events
    description: One row per event, in one vocabulary whatever the source.
    columns:
      - name: run_id
        description: "{{ doc('run_id') }}"
      - name: position
        description: The event's place in the run, from 1.
      - name: span_id
        description: The span that holds its details.
      - name: event_type
        description: >-
          `model_call`, `tool_requested`, `argument_validated`, `approval`, `effect_claimed`,
          `effect_completed`, `retrieval`, `guardrail`, `handoff` or `answer`.
        data_tests:
          - accepted_values:
              name: event_type_is_known
              config: {enabled: "{{ not var('in_build', false) }}"}
              arguments:
                values:
                  - model_call
                  - tool_requested
                  - argument_validated
                  - approval
                  - effect_claimed
                  - effect_completed
                  - retrieval
                  - guardrail
                  - handoff
                  - answer
      - name: name
        description: The tool, model, guardrail or handoff target. Null for an answer.
      - name: status
        description: >-
          `ok`, `error`, `blocked`, `waiting` or `unanswered`. An approval is `ok` if it was granted,
          `blocked` if it was denied, and else `unclear`.
      - name: call_id
        description: "{{ doc('call_id') }}"
      - name: call_position
        description: >-
          The position in tool_calls of the call that the event was derived from. Null for others.
      - name: retrieved_doc_ids
        description: "{{ doc('retrieved_doc_ids') }}"
      - name: guardrail_action
        description: "{{ doc('guardrail_action') }}"
      - name: started_at
        description: "{{ doc('started_at') }}"
      - name: latency_ms
        description: "{{ doc('latency_ms') }}"

  - name: tool_calls
    description: One row per requested tool call, whether or not it ran.
    data_tests:
      - one_row_per:
          name: tool_calls_has_its_grain
          config: {enabled: "{{ not var('in_build', false) }}"}
          arguments: {columns: [run_id, position]}
    columns:
      - name: run_id
        description: "{{ doc('run_id') }}"
      - name: position
        description: The call's place among the run's calls, from 1.
      - name: span_id
        description: The tool's span, or else the model span that requested it.
      - name: span_position
        description: That span's position in trace_spans.
      - name: request_span_id
        description: The model span that requested it. Null if not recorded.
      - name: call_id
        description: "{{ doc('call_id') }}"
      - name: tool_name
        description: The tool.
      - name: arguments
        description: >-
          The arguments as JSON with sorted keys. Text that is not JSON is a JSON string. Null if
          not recorded.
      - name: tool_call_status
        description: >-
          `ok` or `error` if it ran, `blocked` if it was stopped, `waiting` if it is paused, and
          `unanswered` if nothing came back.
        data_tests:
          - accepted_values:
              name: tool_call_status_is_known
              config: {enabled: "{{ not var('in_build', false) }}"}
              arguments:
                values: [ok, error, blocked, waiting, unanswered]
      - name: approval
        description: >
          `granted`, `denied`, or `unclear` for a decision that says neither. Null if no approval
          is tied to this call.
      - name: result
        description: What the tool returned. Null if not recorded.
      - name: is_empty
        description: >-
          Whether it found nothing: the result is `[]`, `{}`, "No results" or such as
          `{"results": []}`. Null unless the call was `ok` and its result is recorded.
      - name: error
        description: The error message. Null if none.
      - name: is_retry
        description: Whether the call of this tool before it failed, in an earlier model turn.
      - name: started_at
        description: "{{ doc('started_at') }}"
      - name: latency_ms
        description: "{{ doc('latency_ms') }}"

  - name: conversation_messages
    description: One row per message of a run. The history that model calls repeat appears once.
    columns:
      - name: run_id
        description: "{{ doc('run_id') }}"
      - name: position
        description: The message's place in the conversation, from 1.
      - name: span_id
        description: The first span that holds it.
      - name: span_position
        description: That span's position in trace_spans.
      - name: role
        description: >-
          `system`, `user`, `assistant` or `tool`.
        data_tests:
          - accepted_values:
              name: role_is_known
              config: {enabled: "{{ not var('in_build', false) }}"}
              arguments:
                values: [system, user, assistant, tool]
      - name: content
        description: Its text. Null if it has none.
      - name: tool_calls
        description: The calls that it requests, as JSON. Null if none.
      - name: tool_call_id
        description: The call that it is the result of. Null for other messages.
      - name: is_error
        description: Whether the source marks it as a tool's failure.

sources:
  - name: feedback
    description: What the asset `extracted_signals` writes about the runs of the batch.
    database: scratch
    schema: main
    config: {meta: {dagster: {asset_key: [extracted_signals]}}}
    tables:
      - name: changed_runs
        description: One row per run with new input, or whose verdicts or signals may have changed.
      - name: extracted_signals
        description: One row per signal found in a conversation or a trace.
      - name: signal_searches
        description: One row per run, with the signals that were looked for.
      - name: feedback_rules
        description: One row per rule that says which values of a signal are bad.

models:
  - name: user_feedback_signals
    description: One row per signal in a message, a trace or a current event. None is a label.
    columns:
      - &run_id
        name: run_id
        description: The run that the signal is about. For a reply, the run whose answer it follows.
      - &signal
        name: signal
        description: What the user did, such as `complaint`, `thanks` or `thumbs_down`.
      - &value
        name: value
        description: A rating's value, null if it had none. Otherwise 1 if the signal occurred.
      - name: is_negative
        description: Whether it shows dissatisfaction. Null for an event that no rule knows.
      - &strength
        name: strength
        description: How firm the evidence is, from 0 to 1. It ranks signals and is not a probability.
      - &evidence
        name: evidence
        description: The phrase, step or value that shows the signal.
      - &text
        name: text
        description: What the user wrote; of a message, the first 1,000 characters. Null if nothing.
      - &source
        name: source
        description: Where it was found, one of `conversation`, `trace` and `event`.
      - &said_in_run_id
        name: said_in_run_id
        description: The run that holds the user's message. Null if there is no message.
      - &message_position
        name: message_position
        description: The message's place in `conversation_messages`, if it is in this same run.
      - &created_at
        name: created_at
        description: When, in UTC. Null if not known.
      - &stage
        name: stage
        description: The likely cause, one of `retrieval`, `tool`, `guardrail` and `answer`. Null until the run arrives.
      - &span_id
        name: span_id
        description: "{{ doc('span_meant') }}"
      - &stage_span_id
        name: stage_span_id
        description: The step behind `stage`. Null if the run has none.
      - &extractor_version
        name: extractor_version
        description: The rules or function that found it, or `explicit` for an event.

  - name: int_signals
    description: One row per current event or extracted signal of a changed run.
    columns:
      - *run_id
      - *signal
      - *value
      - *strength
      - *evidence
      - *text
      - *source
      - *said_in_run_id
      - *message_position
      - *created_at
      - *extractor_version
      - *span_id

  - name: int_routed_signals
    description: The same rows, each with the stage and step that most likely caused it.
    columns:
      - *run_id
      - *signal
      - *value
      - *strength
      - *evidence
      - *text
      - *source
      - *said_in_run_id
      - *message_position
      - *created_at
      - *extractor_version
      - *span_id
      - *stage
      - *stage_span_id
      - name: said_at
        description: When the later run that holds the user's reply began, in UTC. Null if none does.

  - name: int_feedback_metrics
    description: One row per changed run and `feedback.` metric.
    columns:
      - name: run_id
        description: "{{ doc('run_id') }}"
      - name: metric
        description: "{{ doc('metric') }}"
      - name: scorer_version
        description: "{{ doc('scorer_version') }}"
      - name: value
        description: "{{ doc('metric_value') }}"

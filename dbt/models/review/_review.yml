sources:
  - name: sampling
    description: The rounds of review that Python has drawn. sql/migrations defines the columns.
    database: raw
    schema: main
    config: {meta: {dagster: {asset_key: [review_rounds]}}}
    tables:
      - {name: review_offers, description: One row per round and run that took part in it.}
      - {name: review_draws, description: One row per run drawn.}
  - name: sampling_settings
    database: scratch
    schema: main
    config: {meta: {dagster: {asset_key: [review_rounds]}}}
    tables:
      - {name: review_strategies, description: "One row per trigger, with its strategy."}

models:
  - name: review_queue
    description: >-
      One row per run drawn for review. A reviewed run stays, closed, and keeps its probability.
    columns:
      - name: run_id
        description: The run, as in `eval_records`.
      - name: reasons
        description: Which of risk, feedback, novelty and disagreement favoured it; else random.
      - name: triggers
        description: What those strategies found, such as `risky_tool` or `new_path`.
      - name: inclusion_probability
        description: The chance that it had of being queued, over all rounds. Above 0.
      - name: round
        description: The round that drew it, from 1.
      - name: queue_position
        description: "The order to review in: by round, and at random within one."
      - name: reviews_wanted
        description: 1, or 2 if a second reviewer should label it too.
      - name: reviews_done
        description: How many reviewers have labelled it.
      - name: is_open
        description: Whether it lacks a review, has its text, and is not adjudicated.

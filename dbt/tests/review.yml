unit_tests:
  - name: a_drawn_run_is_open_until_it_is_reviewed_adjudicated_or_expired
    model: review_queue
    given:
      - input: source('sampling', 'review_draws')
        rows:
          - {run_id: half_done, reviews_wanted: 2}
          - {run_id: done, reviews_wanted: 1}
          - {run_id: settled, reviews_wanted: 2}
          - {run_id: expired, reviews_wanted: 1}
      - input: source('python', 'review_population')
        rows: [{run_id: half_done}, {run_id: done}, {run_id: settled}, {run_id: expired}]
      - input: ref('agent_runs')
        rows:
          - {run_id: half_done, expired_fields: "[]"}
          - {run_id: done, expired_fields: "[]"}
          - {run_id: settled, expired_fields: "[]"}
          - {run_id: expired, expired_fields: "[messages]"}
      - input: ref('human_labels')
        rows:
          - {run_id: half_done, reviewer: r1, criterion: tone, adjudicated: false}
          - {run_id: half_done, reviewer: r1, criterion: safety, adjudicated: false}
          - {run_id: done, reviewer: r1, criterion: tone, adjudicated: false}
          - {run_id: settled, reviewer: r1, criterion: tone, adjudicated: true}
      - {input: "source('sampling', 'review_offers')", rows: []}
      - {input: "source('sampling_settings', 'review_strategies')", rows: []}
    expect:
      rows:
        - {run_id: half_done, reviews_done: 1, is_open: true}
        - {run_id: done, reviews_done: 1, is_open: false}
        - {run_id: settled, reviews_done: 1, is_open: false}
        - {run_id: expired, reviews_done: 0, is_open: false}

  - name: the_reasons_of_a_drawn_run_come_from_all_its_rounds_and_are_else_random
    model: review_queue
    given:
      - {input: "source('sampling', 'review_draws')", rows: [{run_id: a}, {run_id: b}]}
      - {input: "source('python', 'review_population')", rows: [{run_id: a}, {run_id: b}]}
      - input: source('sampling', 'review_offers')
        rows:
          - {run_id: a, round: 1, triggers: "[retries, risky_tool]"}
          - {run_id: a, round: 2, triggers: "[abandonment]"}
          - {run_id: b, round: 1, triggers: "[]"}
      - input: source('sampling_settings', 'review_strategies')
        rows:
          - {trigger: retries, strategy: risk}
          - {trigger: risky_tool, strategy: risk}
          - {trigger: abandonment, strategy: feedback}
      - {input: ref('agent_runs'), rows: []}
      - {input: ref('human_labels'), rows: []}
    expect:
      rows:
        - {run_id: a, reasons: "[feedback, risk]"}
        - {run_id: b, reasons: "[random]"}

models:
  - name: refund_usd
    description: What was refunded in each run, in dollars.
    config:
      meta: {better: lower}

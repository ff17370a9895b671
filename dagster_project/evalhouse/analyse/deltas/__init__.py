"""The tables `eval_aggregates` and `paired_deltas`, and the comparison of any two versions."""

"""From the warehouse's runs and metrics to aggregates and deltas. It only reads."""

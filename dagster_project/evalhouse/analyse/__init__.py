"""Step 5: turns the joined records into statistics, diffs and verdicts."""

"""Step 3: adds to runs what SQL cannot: grades, feedback signals and judges' verdicts."""

"""People's labels: taking them, comparing them, and turning reviewed runs into tasks."""

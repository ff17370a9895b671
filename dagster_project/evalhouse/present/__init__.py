"""Shows results to people: the terminal, the report, the labelling page and queries."""

"""A team's own tables, dbt models and metrics. `building.py` has the two build steps."""

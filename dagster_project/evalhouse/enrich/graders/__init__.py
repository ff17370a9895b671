"""Grades each run against its contract. What SQL can decide is in dbt/models/grades."""

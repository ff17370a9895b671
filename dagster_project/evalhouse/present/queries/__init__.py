"""Analysts' questions to the published warehouse: named queries, and their export to files."""

"""The DuckDB files: connections, migrations and how tables are written."""

"""The order of a build: what is stale, loading, deriving, publishing and recovery."""

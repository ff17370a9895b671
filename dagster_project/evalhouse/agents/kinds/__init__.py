"""The three ways to call an agent. They run in a worker, and import little to start quickly."""

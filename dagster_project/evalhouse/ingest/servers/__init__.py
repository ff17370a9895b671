"""Sources that are servers: Langfuse, LangSmith, MLflow and Phoenix.

Each has a module with two functions. `headers` makes the credentials, and `pages` yields the
server's records as the JSON objects that its file export holds. `fetching.py` does the rest.
"""

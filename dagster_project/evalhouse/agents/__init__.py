"""Calls a user's agent on the tasks, and leaves its runs in the inbox."""

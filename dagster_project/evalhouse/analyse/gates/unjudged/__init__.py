"""Reads what may belong to a version, and is none of the runs that its gates judge.

`records` puts it into the evidence. It has `strays` and `unreadable` find the runs and records,
and `retired`, `retries` and `production` measure what leaving them out has gained. Those three
score an attempt by the one rule in `attempts`.
"""

"""Lines two versions' runs up for `compare`, the gates, diffs, calibration and the report.

`selection` says which runs take part, and `runs` loads them as `populations`. `tasks` pairs those
by task, `crashes` and `attempts` account for what has no value, and `delta` takes the difference.
"""

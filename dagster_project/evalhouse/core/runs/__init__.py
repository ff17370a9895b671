"""One typed view of a run, for everything that shows, judges or grades it.

`values` holds the rows and `loading` reads them. `steps` says what a run's steps are and puts them
in order. `tree` nests the same steps, with what was said about each.
"""

from evalhouse.core.runs.loading import load_conversation, load_run, load_runs
from evalhouse.core.runs.values import InspectedRun

__all__ = ["InspectedRun", "load_conversation", "load_run", "load_runs"]

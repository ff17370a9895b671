"""Runs as typed values, with their steps and all that was said about them."""

from evalhouse.core.runs.loading import find_run_id, load_run, load_runs
from evalhouse.core.runs.values import InspectedRun

__all__ = ["InspectedRun", "find_run_id", "load_run", "load_runs"]

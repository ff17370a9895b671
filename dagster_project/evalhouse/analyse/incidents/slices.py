"""What is watched. A slice is the runs that share a cohort, version, model, prompt or tool."""

import re
from typing import Literal

from evalhouse.analyse.pairing.selection import Cohort

Slice = Cohort
Scale = Literal["rate", "log", "plain"]
"""How a metric is averaged: as a share of runs, by its logarithm, or as it is."""

TOOL = "tool"
RELEASED = ("agent_version", "model_name", "prompt_version", "tool_version")
"""What a team deploys. A new value has no past of its own, so it is held to that of all runs."""
CRASHED = "crashed"
"""A metric that only the watch has. Every run has a value, so it also counts a slice's runs."""
MISHAPS = "tool_mishaps"
"""Not a metric: under this name the sums count the runs in which a tool failed or found nothing."""
UNWATCHED = re.compile(r"(human|agreement)\.|retry_count$")
"""People label the runs that were drawn for looking wrong, and `retried` stands for its count."""
LEAST_REFERENCE_DAYS = 7
"""The days that a slice must have run before it is tested."""

"""Turns a run into a task, for `evalhouse promote` and the explorer."""

"""Where a candidate's path through a task parts from its baseline's. Nothing here prints."""

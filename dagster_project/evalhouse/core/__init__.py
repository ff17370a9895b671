"""What every step stands on: the workspace, its config, records, errors and storage."""

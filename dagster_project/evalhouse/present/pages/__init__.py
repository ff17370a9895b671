"""What the report, the explorer and the labelling page share: figures, templates and serving."""

"""Release decisions: `gathering` reads the evidence, and `deciding` judges it and nothing else."""

"""Tasks, and the runs and steps that carry them out."""

"""Tasks, their steps, and the log of what happened."""

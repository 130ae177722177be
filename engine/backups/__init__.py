"""Backups: taking one, restoring it, and the care that a restored server takes."""

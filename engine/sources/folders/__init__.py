"""Folders as a source: files that are added, changed and deleted, and reading them."""

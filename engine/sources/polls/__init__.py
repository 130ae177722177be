"""Polls. `sweeping` reads the pages; each format is a file that finds the items in one."""

"""Trying a declaration on what has happened, with nothing written and nothing sent."""

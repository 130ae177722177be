"""The grid, and one agent's page."""

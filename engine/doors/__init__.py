"""The ways in: the API, hooks, sign-in, the export and the command line."""

"""Users' own SQL: the tables on offer, extracts of them, and the child process that alone runs it."""

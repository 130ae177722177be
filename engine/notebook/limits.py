"""What one run of a page may take. The size of an extract is the store's to limit."""

CELL_SECONDS = 15
PAGE_SECONDS = 60
MEGABYTES = 1000

RUNS_AT_ONCE = 2
RUNS_WAITING = 2
"""Few, since each holds one of the threads that answer ops."""

ROWS_SHOWN = 1000
CHARACTERS_SHOWN = 1_000_000
CHARACTERS_OF_CSV = 100_000_000

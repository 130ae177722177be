"""How much one import may hold. It is one commit, so all of it is in memory at once."""

from wakeful.engine.refusals import TooLarge

MOST_ROWS = 200_000
MOST_COLUMNS = 1_000
MOST_CELLS = 3_000_000
MOST_BYTES = 50_000_000
MOST_UNPACKED_BYTES = 100_000_000


def hold(count: int, limit: int, of: str) -> None:
    if count > limit:
        raise TooLarge(f"The file is over the limit of {limit:,} {of}. Split it, and import each part.")

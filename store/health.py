"""Each agent's health as it was last seen, so that a change is told once."""

from wakeful.store.rows import Row, Text, column


class Health(Row, table=True):
    agent: str = column(Text, primary_key=True)
    word: str = column(Text)

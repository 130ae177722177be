"""Backtesting a declaration before it is saved."""

from wakeful.pages.widgets.session import Item


def draw(declaration: Item) -> None:
    """It calls no op until its button is pressed."""

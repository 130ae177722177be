"""To be written."""


def draw() -> None:
    pass

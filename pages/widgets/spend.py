def draw(agent: str) -> None:
    pass

"""A demo's home is marked as one. No other home, and no database that is in use, is ever given sample data."""

from hashlib import sha256

from pydantic import BaseModel

from wakeful.engine.home import Home, write_private
from wakeful.engine.refusals import CannotStart
from wakeful.engine.settings import Settings
from wakeful.store.emptiness import require_empty_at
from wakeful.store.errors import CannotOpen

ARRIVALS = "arrivals"


class Demo(BaseModel):
    ports: dict[str, int] = {}
    """Of the stand-ins, by name. Open cards hold their addresses, so a later start takes the same ones."""
    database: str | None = None
    """A digest of its URL."""

    @property
    def arrivals_url(self) -> str:
        return f"http://127.0.0.1:{self.ports[ARRIVALS]}"


def demo_in(home: Home) -> Demo | None:
    return Demo.model_validate_json(home.demo.read_bytes()) if home.demo.exists() else None


def mark(home: Home, demo: Demo) -> None:
    write_private(home.demo, demo.model_dump_json())


def admit(settings: Settings) -> Demo:
    """The demo to go on with, or a new one. It changes nothing."""
    home, url = Home(settings.home), settings.database_url.get_secret_value() if settings.database_url else None
    database = url and sha256(url.encode()).hexdigest()
    if earlier := demo_in(home):
        if earlier.database != database:
            raise CannotStart(f"The demo in {home.path} used another database. Give the same, or another --home.")
        return earlier
    if any(each != home.lock for each in home.path.glob("*")):
        raise CannotStart(
            f"{home.path} is not empty, and is not a demo's home, so it is left as it is."
            " Give an empty --home, or leave out both --home and WAKEFUL_HOME."
        )
    if url:
        try:
            require_empty_at(url)
        except CannotOpen as error:
            raise CannotStart(
                f"{error} A demo needs none: leave out --database-url and WAKEFUL_DATABASE_URL."
            ) from None
    return Demo(database=database)

"""A watched folder: the document that `folder/put` takes."""

from datetime import timedelta

from pydantic import Field

from wakeful.engine.declarations.base import Declared
from wakeful.engine.declarations.values import Duration, Name
from wakeful.engine.sources.folders.globs import GlobList


class WatchedFolder(Declared):
    name: Name
    """The middle of its topics: `file.NAME.added`."""
    path: str = Field(min_length=1, max_length=4096)
    """Where it is on the server's machine, from `/` or `~`."""
    include: GlobList = []
    """Globs, such as `*.csv`. Default: every file."""
    ignore: GlobList = []
    """Globs of files and directories to leave out."""
    settle: Duration = timedelta(seconds=2)
    """How long a file must hold still before it is told of."""
    hidden: bool = False
    """Take hidden and temporary files too."""
    runs_on: Name | None = None
    """A role. One node that holds it, and has the folder, watches it. Default: any node."""

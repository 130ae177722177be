"""An agent's docs, as they are now."""

from pathlib import Path
from typing import TYPE_CHECKING

from wakeful.engine.declarations.agent import Agent
from wakeful.engine.declarations.mind import LONGEST_DOC
from wakeful.engine.packages.dropped import Dropped
from wakeful.engine.packages.installed import Packages
from wakeful.engine.packages.ownership import Ownership
from wakeful.engine.packages.versions import Version
from wakeful.engine.refusals import Invalid

if TYPE_CHECKING:
    from wakeful.engine.runtime import Engine


def catch_up(engine: "Engine", agent: Agent) -> None:
    """Wait for an edit that has just been made to its package on this node."""
    has_files = not all(isinstance(doc, str) for doc in agent.docs.values())
    if has_files and (package := engine.service(Ownership).owner("agent", agent.name)):
        engine.service(Dropped).catch_up(package)


def read(engine: "Engine", agent: Agent, name: str) -> str:
    doc = agent.docs[name]
    if isinstance(doc, str):
        return doc
    package = engine.service(Packages).by_name.get(engine.service(Ownership).owner("agent", agent.name) or "")
    version = package.running if package else None
    try:
        with _place(engine, version, Path(doc.file)).open(encoding="utf-8-sig") as file:
            text = file.read(LONGEST_DOC + 1)
        if len(text) > LONGEST_DOC:
            raise ValueError(f"It is longer than {LONGEST_DOC:,} characters")
    except UnicodeDecodeError:
        why = "It is not UTF-8 text"
    except OSError as error:
        why = str(error.strerror)
    except (ValueError, RuntimeError) as error:  # The second is a loop of links.
        why = str(error)
    else:
        return text
    raise Invalid(f'The doc "{name}" cannot be read from {doc.file}. {why}.')


def _place(engine: "Engine", version: Version | None, given: Path) -> Path:
    # `path/allow:/srv/docs/*` must not reach /srv/docs/../keys.
    if ".." in given.parts:
        raise ValueError('Its path may not hold ".."')
    if given.is_absolute():
        path = given.resolve(strict=True)
        # The server's environment, which may hold its key, can be read under /proc.
        if path.is_relative_to(engine.home.path) or path.is_relative_to("/proc"):
            raise ValueError("It is one of the server's own files")
    elif version:
        if not (path := version.folder / given).exists():
            raise ValueError("There is no such file, or it is hidden, or it is a link that leads out of the package")
    else:
        raise ValueError("The agent is in no package, so give the whole path")
    if not path.is_file():
        raise ValueError("It is not a regular file")
    return path

"""Ops on the files of watched folders."""

from datetime import datetime
from typing import Literal

from pydantic import Field

from wakeful.engine.declarations.base import Declared
from wakeful.engine.declarations.values import Name
from wakeful.engine.ops.registry import Reading, op
from wakeful.engine.ops.shapes import View
from wakeful.engine.refusals import Invalid
from wakeful.engine.sources.folders.watch import modified_at
from wakeful.engine.sources.folders.watches import Folders


class WhichFile(Declared):
    folder: Name
    """A name from `folder/put`."""
    path: str = Field(max_length=4096)
    """From inside the folder, as its events give it."""
    encoding: Literal["utf-8-sig", "utf-16", "cp1252", "latin-1"] = "utf-8-sig"
    """The default is UTF-8, with or without a byte order mark."""


class FileView(View):
    path: str
    text: str
    size: int
    """In bytes."""
    modified_at: datetime


@op("file/read", scope="folder", for_agents=True)
def read(call: Reading, args: WhichFile) -> FileView:
    """The text of a file in a watched folder, as it is now. No link is followed."""
    content, stamp = call.engine.service(Folders).read(args.folder, args.path)
    try:
        text = content.decode(args.encoding)
    except UnicodeDecodeError as error:
        raise Invalid(
            f'"{args.path}" is not {error.encoding} text, at byte {error.start}. If it is text, give its `encoding`.'
        ) from None
    return FileView(path=args.path, text=text, size=len(content), modified_at=modified_at(stamp))

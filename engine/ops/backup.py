"""Ops on backups."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING

from wakeful.engine.backups.taking import Backups, time_of
from wakeful.engine.ops.registry import Reading, Working, op
from wakeful.engine.ops.shapes import Nothing, View

if TYPE_CHECKING:
    from wakeful.engine.runtime import Engine


class BackupView(View):
    name: str
    path: str
    """On the server's machine."""
    download: str
    """The path of its URL, for a GET with the same token."""
    taken_at: datetime
    bytes: int
    key: str
    """Where the server has the key that the backup's secrets need."""


class LatestBackup(View):
    latest: BackupView | None


@op("backup/create")
def create(call: Working, args: Nothing) -> BackupView:
    """Back up the store and the packages into the home, in place of the last backup. The secret key is not in it."""
    call.caller.require_everything("take a backup")
    path = call.engine.service(Backups).take()
    call.write(lambda call: None)
    return _view(call.engine, path)


@op("backup/get", needs="backup/create")
def get(call: Reading, args: Nothing) -> LatestBackup:
    """The backup that the home holds, if there is one."""
    path = call.engine.service(Backups).latest()
    return LatestBackup(latest=_view(call.engine, path) if path else None)


def _view(engine: "Engine", path: Path) -> BackupView:
    key = "WAKEFUL_SECRET_KEY" if engine.settings.secret_key else str(engine.home.secret_key)
    return BackupView(
        name=path.name,
        path=str(path),
        download=f"/export/backups/{path.name}",
        taken_at=time_of(path),
        bytes=path.stat().st_size,
        key=key,
    )

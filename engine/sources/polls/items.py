"""Telling items apart, and telling when one has changed."""

import json
from typing import Any

from wakeful.engine.declarations.poll import Poll
from wakeful.engine.routing import templates
from wakeful.engine.routing.jinja import TemplateError, as_text
from wakeful.engine.routing.paths import MISSING, follow
from wakeful.store.rows import digest


def id_of(poll: Poll, item: Any) -> str | None:
    try:
        found = templates.render(poll.id, {"item": item}) if templates.is_template(poll.id) else _at(item, poll.id)
    except TemplateError:
        return None
    return None if found in (None, "") else as_text(found)


def fingerprint(poll: Poll, item: Any) -> str:
    counted = item if poll.changes is None else [_at(item, path) for path in poll.changes]
    return digest(json.dumps(counted, sort_keys=True))


def _at(item: Any, path: str) -> Any:
    found = follow(item, path.split("."))
    return None if found is MISSING else found

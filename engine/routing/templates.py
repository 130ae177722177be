"""Filling `{{ … }}` in a declaration's values. What is inserted is never expanded again."""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from secrets import token_hex
from typing import Any
from urllib.parse import quote

import jinja2

from wakeful.engine.refusals import did_you_mean
from wakeful.engine.routing.jinja import Program, TemplateError, as_text

Scope = dict[str, Any]

LONGEST = 100_000
NO_BRACES = "Write a condition with no braces, such as `status == 404`."
PLACEHOLDER = re.compile(r"(\{\{.*?\}\})", re.DOTALL)

_NAMES = ("event", "events", "records", "found", "steps", "item", "index")
_SINGLE_BRACES = re.compile(r"(?<!\{)\{ *(event(?:\.\w+)+) *\}(?!\})")
_LAST_URLENCODE = re.compile(r"\| *urlencode *\}\}$")
_SEAM = token_hex()
"""Never shown, so no inserted text can hold it."""
_SEAMED = {"variable_begin": _SEAM + "{}", "variable_end": "{}" + _SEAM}
_lex = jinja2.Environment(keep_trailing_newline=True).lex
_program = lru_cache(maxsize=50_000)(Program)


def is_template(value: object) -> bool:
    return isinstance(value, str) and ("{{" in value or "{%" in value)


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from texts_in(each)


def check(value: Any, names: Collection[str] = _NAMES) -> None:
    """Refuse a template in `value` that could never be filled from these names."""
    for text in texts_in(value):
        if other := _SINGLE_BRACES.search(text):
            raise TemplateError(f"A placeholder has two braces: write {{{{ {other[1]} }}}}.")
        if is_template(text):
            if len(text) > LONGEST:
                raise TemplateError(f"A template is at most {LONGEST:,} characters.")
            for name in _program(text).names.difference(names):
                known = ", ".join(names)
                raise TemplateError(f'"{name}" is unknown here.{did_you_mean(name, names)} Start from {known}.')


def names_in(value: Any) -> set[str]:
    """What the templates in `value` start from."""
    return {name for text in texts_in(value) if is_template(text) for name in _program(text).names}


def paths_in(value: Any) -> set[tuple[str, ...]]:
    """The paths that the templates in `value` follow, each as far as it is spelled out."""
    return {path for text in texts_in(value) if is_template(text) for path in _program(text).paths}


def render(value: Any, scope: Scope) -> Any:
    if isinstance(value, dict):
        return {key: render(each, scope) for key, each in value.items()}
    if isinstance(value, list):
        return [render(each, scope) for each in value]
    return _program(value).run(scope) if is_template(value) else value


def render_text(template: str, scope: Scope) -> str:
    return as_text(render(template, scope))


def render_pieces(template: str, scope: Scope) -> list[str]:
    """Filled text in pieces: what its author wrote and what was inserted, by turns."""
    if not is_template(template):
        return [template]
    seamed = "".join(_SEAMED.get(kind, "{}").format(text) for _, kind, text in _lex(template))
    return render_text(seamed, scope).split(_SEAM)


def render_url(template: str, scope: Scope) -> str:
    """Fill a URL so that inserted text cannot change its host, leave its folder or add to its query.

    A placeholder at the very start is the address itself, and is taken whole. In the path, a value
    keeps its slashes, as in GitHub's `owner/repository`.
    """
    url = ""
    for piece in PLACEHOLDER.split(template):
        # What is inserted is encoded here, so a habitual `| urlencode` would do it twice.
        text = render_text(_LAST_URLENCODE.sub(" }}", piece) if url else piece, scope)
        if not url or not is_template(piece):
            url += text
        elif "?" in url or "#" in url or url.count("/") < 3:
            url += quote(text, safe="" if "?" in url else ":")
        elif text in (".", ".."):
            raise TemplateError(f'{piece} is "{text}", which would change the path of the URL.')
        else:
            url += quote(text, safe=":@" if {".", ".."} & set(text.split("/")) else "/:@")
    return url


def check_condition(condition: str, names: Collection[str] = _NAMES) -> str:
    """A condition is an expression with no braces, such as `status == 404`."""
    if is_template(condition):
        raise TemplateError(NO_BRACES)
    check(as_template(condition), names)
    return condition


def holds(condition: str, scope: Scope) -> bool:
    return bool(render(as_template(condition), scope))


def as_template(condition: str) -> str:
    return f"{{{{ ({condition}) }}}}"

"""A message at a desk, taken as the answer to a card."""

from contextlib import suppress
from typing import Any

from wakeful.engine import documents
from wakeful.engine.commit import Commit
from wakeful.engine.json_schemas import Conformer
from wakeful.engine.outside import decisions
from wakeful.engine.permissions import Caller
from wakeful.engine.refusals import Refusal, no_such
from wakeful.store import effects
from wakeful.store.effects import Signoff

_WORDS = {"yes": True, "no": False}


def take(
    commit: Commit, caller: Caller, agent: str, thread: str | None, text: str, named: int | None
) -> Signoff | None:
    """Decide the card that a message replies to, if it replies to one."""
    if named is None:
        may_answer = caller.holds(f"signoff/answer:{agent}")
        waiting = effects.open_in_thread(commit, agent, thread) if may_answer else []
        if not (card := next((each for each in reversed(waiting) if each.kind == "question"), None)):
            return None
    elif not (card := commit.get(Signoff, named)) or card.agent != agent:
        raise no_such(f"sign-off of {agent}", str(named))
    caller.require(f"signoff/answer:{agent}")
    return decisions.answer(commit, card.id, caller.actor, _value_of(text, card.request.get("schema") or {}))


def _value_of(text: str, schema: dict[str, Any]) -> Any:
    """The text, unless the question wants something else and the text spells that."""
    with suppress(Refusal):
        Conformer(schema, "the question").require(text)
        return text
    with suppress(Refusal):
        return documents.parse(text.encode())
    return _WORDS.get(text.strip(" .!").lower(), text)

"""Ops on models. None gives a key back."""

import asyncio
from datetime import datetime
from typing import Any

from pydantic import Field

from wakeful.engine import gains
from wakeful.engine.declarations.model import ADDRESSES, Model, Provider
from wakeful.engine.declarations.values import SecretText
from wakeful.engine.models import Models
from wakeful.engine.ops.registry import Reading, Working, Writing, op
from wakeful.engine.ops.secret import DEFAULT_HEADER
from wakeful.engine.ops.shapes import ByName, Empty, Listing, Page, Tested, View, page_of_views
from wakeful.engine.outside.hosts import host_of
from wakeful.engine.outside.http import HttpClient
from wakeful.engine.outside.secrets import OpenSecret
from wakeful.engine.permissions import ALLOW_HOST, USE_SECRET
from wakeful.engine.reactions.model import calls
from wakeful.engine.reactions.model.tools import Tool
from wakeful.engine.reactions.model.transcripts import Transcript
from wakeful.engine.refusals import Forbidden, Invalid, NotFound, Problem, Refusal
from wakeful.engine.work.outcomes import Failed
from wakeful.store.models import SavedModel
from wakeful.store.secrets import Secret

# With a tool, since some models answer anything but a request that offers one.
_TRIAL = Transcript(
    "This is a test of the connection.",
    'Reply "ready".',
    [Tool("nothing", "Does nothing.", {"type": "object", "properties": {}}, {})],
)


class NewModel(Model):
    key: SecretText | None = None
    """Or the API key itself. It is stored as the secret `NAME-key`, for this address alone."""


class TriedModel(NewModel):
    """With only a `name`, the saved model."""

    provider: Provider | None = None  # type: ignore[assignment]
    model: str | None = Field(None, min_length=1, max_length=200)  # type: ignore[assignment]


class ModelView(View):
    name: str
    provider: Provider
    model: str
    base_url: str
    secret: str | None
    problem: str | None
    """Why it cannot be called as things stand, such as a secret that has gone."""
    agents: list[str]
    """Those that use it."""
    declaration: dict[str, Any]
    """As `model/put` takes it."""
    updated_at: datetime


@op("model/put", scope="name")
def put(call: Writing, args: NewModel) -> ModelView:
    """Set up a model, or replace the one of that name. Tasks that were waiting for it go on."""
    model, key = _admit(call, args)
    _require_to_move(call, args.name, model)
    if key and args.key:
        call.caller.require(f"secret/put:{key.saved.name}")
        place = key.saved
        call.engine.secrets.put(
            call.commit, place.name, key.value, by=call.caller.actor, hosts=place.hosts, header=place.header
        )
    return _view(call, call.engine.service(Models).put(call.commit, model))


@op("model/test", scope="name")
def test(call: Working, args: TriedModel) -> Tested:
    """Make one tiny call, and say what is wrong. It takes what `model/put` does, or the name of a saved model."""
    if args.model_fields_set == {"name"}:
        models = call.engine.service(Models)
        model = models.named(args.name)
        problem = _problem(models, model)
        trial = Tested(ok=False, why=problem) if problem else asyncio.run(_try(model, models.key_of(model)))
    else:
        trial = asyncio.run(_try(*_admit(call, args)))
    return call.write(lambda writing: trial)


@op("model/list")
def list_models(call: Reading, listing: Listing) -> Page[ModelView]:
    """Every model that is set up, the last saved first."""
    saved = sorted(call.reader.rows(SavedModel), key=lambda each: each.updated_at)[::-1]
    return page_of_views(call.reader, [_view(call, each) for each in saved], ModelView, listing)


@op("model/delete", scope="name")
def delete(call: Writing, args: ByName) -> Empty:
    """Delete a model. Its secret stays, and tasks that need it wait."""
    _require_to_move(call, args.name, None)
    call.engine.service(Models).delete(call.commit, args.name)
    return Empty()


def _admit(call: Writing | Working, args: NewModel) -> tuple[Model, OpenSecret | None]:
    """The model and its key, apart, if the caller may send prompts and that key to its address."""
    document = {name: value for name, value in args.document().items() if name != "key"}
    own_secret = f"{args.name[:60].rstrip('-_')}-key"
    model = Model.parse(document | ({"secret": own_secret} if args.key else {}))
    if not model.base_url and model.provider not in ADDRESSES:
        raise Invalid.of(Problem("base_url", 'Say where the server is, as in "http://127.0.0.1:8000/v1".'))
    if not (model.secret or model.base_url or model.provider == "ollama"):
        raise Invalid.of(Problem("key", f"{model.provider} needs an API key. Give it, or name a stored `secret`."))
    host, models = host_of(model.address), call.engine.service(Models)
    call.caller.require(f"{ALLOW_HOST}:{host}")
    if args.key:
        old = models.by_name.get(args.name)
        if own_secret in call.engine.secrets.by_name and not (old and old.secret == own_secret):
            why = f'There is already a secret "{own_secret}". Name it in `secret`, or delete it first.'
            raise Invalid.of(Problem("key", why))
        unsaved: dict[str, Any] = {"name": own_secret, "hosts": [host], "header": DEFAULT_HEADER}
        return model, OpenSecret(Secret(**unsaved), args.key.get_secret_value())
    if model.secret:
        call.caller.require(f"{USE_SECRET}:{model.secret}")
    try:
        return model, models.key_of(model)
    except (NotFound, Forbidden) as refusal:
        raise Invalid.of(Problem("secret", refusal.message)) from None


def _require_to_move(call: Writing, name: str, model: Model | None) -> None:
    """A model's server is told all that an agent knows, and says what it does next."""
    moved = list(call.engine.service(Models).moved_by(name, model))
    gains.require_to_overhear(call.engine, call.caller, moved)
    for member in moved:
        gains.require_to_direct(call.engine, call.caller, member)


async def _try(model: Model, key: OpenSecret | None) -> Tested:
    try:
        async with HttpClient() as http:
            reply = await calls.ask(calls.Line(model, key, http, asyncio.get_running_loop()), _TRIAL)
    except Failed as failure:
        return Tested(ok=False, why=failure.why)
    if reply.flaw:
        return Tested(ok=False, why=reply.flaw)
    unpriced = " Its price is not known, so only the limit on tokens holds it. Give a price to count dollars too."
    return Tested(ok=True, why=f"{model.model} answered.{unpriced * (reply.usage.cost is None)}")


def _problem(models: Models, model: Model) -> str | None:
    try:
        models.key_of(model)
    except Refusal as refusal:
        return refusal.message
    return None


def _view(call: Reading | Writing, saved: SavedModel) -> ModelView:
    models, model = call.engine.service(Models), Model.model_validate(saved.document)
    thinking = (member.declared for member in call.engine.roster.seen_by(call.caller) if member.declared.uses_a_model)
    worked_out = {
        "base_url": str(model.address),
        "problem": _problem(models, model),
        "agents": [agent.name for agent in thinking if models.used_by(agent) == model],
    }
    return ModelView.of(dict(model) | worked_out | {"declaration": saved.document, "updated_at": saved.updated_at})

"""The rule to offer once a person has approved enough like requests, drawn as tightly as they allow."""

import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from wakeful.engine import documents
from wakeful.engine.declarations.approval import ANY, Rule, content_of, fields_in, segments_of
from wakeful.engine.declarations.request import HttpRequest
from wakeful.engine.refusals import Invalid
from wakeful.engine.routing.paths import MISSING, follow
from wakeful.store import approvals
from wakeful.store.approvals import Approval
from wakeful.store.effects import Signoff
from wakeful.store.reader import Reader

IN_A_ROW = 10

_LOOKED_AT = 500
_MOST_CHOICES = 3
_LASTS = timedelta(days=30)
_AN_ID = re.compile(r"(?!v\d+$).*\d")


class Precedent(NamedTuple):
    decided_at: datetime
    card: Signoff
    request: HttpRequest


class Offer(NamedTuple):
    rule: Rule
    signoffs: list[int]


def offers(reader: Reader, now: datetime) -> Iterator[Offer]:
    for like in _like_requests(reader):
        last = sorted(like, key=lambda each: (each.decided_at, each.card.id))[-IN_A_ROW:]
        if len(last) == IN_A_ROW and all(each.card.status == "approved" and not each.card.draft for each in last):
            with suppress(Invalid):  # Not every request can be put in a rule.
                rule = _drawn_from(last, now)
                if all(rule.covers(each.request) for each in last):
                    yield Offer(rule, [each.card.id for each in last])


def _like_requests(reader: Reader) -> list[list[Precedent]]:
    rules = defaultdict(list)
    for approval in reader.rows(Approval):
        rules[approval.agent].append((Rule.parse(approval.rule), approval.ended_at))
    like: defaultdict[Hashable, list[Precedent]] = defaultdict(list)
    for card in approvals.lately_judged(reader, "http/send", _LOOKED_AT):
        request, decided_at = HttpRequest.parse(card.draft or card.request), card.decided_at or card.created_at
        # A rule in force is not offered again, and one that has ended must be earned afresh.
        if not any((not ended or decided_at <= ended) and rule.covers(request) for rule, ended in rules[card.agent]):
            url, shape = request.address, tuple(ANY if _AN_ID.match(each) else each for each in segments_of(request))
            kind = card.agent, request.method, url.scheme, url.netloc, shape, request.secret
            like[kind].append(Precedent(decided_at, card, request))
    return list(like.values())


def _drawn_from(like: Sequence[Precedent], now: datetime) -> Rule:
    requests = [each.request for each in like]
    contents, first = [content_of(each) or {} for each in requests], requests[0]
    paths = dict.fromkeys(path for content in contents for path in fields_in(content))
    limits = {".".join(path): _limit_on([follow(each, path) for each in contents]) for path in paths}
    segments = zip(*map(segments_of, requests), strict=True)
    return Rule.parse(
        {
            "agent": like[0].card.agent,
            "method": first.method,
            "scheme": first.address.scheme,
            "host": first.address.netloc.decode(),
            "path": "/".join(each[0] if len(set(each)) == 1 else ANY for each in segments),
            "secret": first.secret,
            "where": {path: limit for path, limit in limits.items() if limit},
            "fields": [path for path, limit in limits.items() if not limit],
            "per_day": max(Counter(each.decided_at.date() for each in like).values()),
            "until": now + _LASTS,
        }
    )


def _limit_on(values: list[Any]) -> dict[str, Any] | None:
    if any(each is MISSING for each in values):
        return None
    distinct = list({documents.dump(each): each for each in values}.values())
    if len(distinct) == 1:
        return {"$eq": distinct[0]}
    if all(documents.kind_of(each) is float for each in distinct):
        return {"$gte": min(distinct), "$lte": max(distinct)}
    return {"$in": distinct} if len(distinct) <= _MOST_CHOICES else None

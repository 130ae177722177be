"""Topics and patterns: `*` matches one token, and a final `>` one or more."""

import re
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)

LONGEST = 255

_TOKEN = re.compile(r"[\w-]+")
_NOT_IN_A_TOKEN = re.compile(r"[^\w-]+")
_OUR_SPELLING = {"workflow": "run", "activity": "step", "escalation": "signoff"}


def check_topic(topic: str) -> str:
    if any(token in ("*", ">") for token in _tokens(topic)):
        raise ValueError(f'"{topic}" is a pattern. An event\'s topic has no * or >.')
    return topic


def check_pattern(pattern: str) -> str:
    if ">" in _tokens(pattern)[:-1]:
        raise ValueError(f'In "{pattern}", > must come last. Use * for one token in the middle.')
    return pattern


def check_spelling(pattern: str) -> str:
    """Refuse other engines' names for our topics, which would never match."""
    first, dot, rest = pattern.partition(".")
    if first in _OUR_SPELLING:
        raise ValueError(f'Wakeful has no "{first}" topics. Write "{_OUR_SPELLING[first]}{dot}{rest}".')
    if pattern == "task.escalated":
        raise ValueError('Wakeful has no "task.escalated". Write "task.blocked".')
    return pattern


def as_token(text: str) -> str:
    """A sender's word for a kind of event, as one token."""
    return _NOT_IN_A_TOKEN.sub("_", text[:64]).strip("_") or "_"


def _tokens(text: str) -> list[str]:
    if len(text) > LONGEST:
        raise ValueError(f"A topic is at most {LONGEST} characters.")
    tokens = text.split(".")
    if not all(token in ("*", ">") or _TOKEN.fullmatch(token) for token in tokens):
        raise ValueError(
            f'"{text}" is not a topic. Join words of letters, digits, - and _ with single dots, as in'
            ' "hook.github.issues.opened"; * and > stand for whole words.'
        )
    return tokens


@dataclass
class _Node(Generic[K]):
    children: dict[str, "_Node[K]"] = field(default_factory=dict)
    keys: dict[K, None] = field(default_factory=dict)


class TopicIndex(Generic[K]):
    """Finds the patterns that match a topic, in time that does not grow with those that do not."""

    def __init__(self) -> None:
        self._root: _Node[K] = _Node()

    def add(self, pattern: str, key: K) -> None:
        self._node(pattern).keys[key] = None

    def remove(self, pattern: str, key: K) -> None:
        del self._node(pattern).keys[key]

    def matching(self, topic: str) -> Iterator[K]:
        nodes = [self._root]
        for token in topic.split("."):
            reached = []
            for node in nodes:
                if ">" in node.children:
                    yield from node.children[">"].keys
                if token in node.children:
                    reached.append(node.children[token])
                if "*" in node.children:
                    reached.append(node.children["*"])
            if not (nodes := reached):
                return
        for node in nodes:
            yield from node.keys

    def _node(self, pattern: str) -> _Node[K]:
        node = self._root
        for token in pattern.split("."):
            node = node.children.setdefault(token, _Node())
        return node


def overlap(one: str, other: str) -> bool:
    """Whether some topic matches both patterns. A topic is a pattern that matches only itself."""
    for mine, theirs in zip_longest(one.split("."), other.split(".")):
        if mine is None or theirs is None:
            return False
        if ">" in (mine, theirs):
            return True
        if mine != theirs and "*" not in (mine, theirs):
            return False
    return True

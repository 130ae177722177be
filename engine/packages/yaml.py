"""Declarations as YAML 1.2: JSON's values and no others, each with the line that it came from."""

import re
from io import StringIO
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import MappingNode, Node, ScalarNode, SequenceNode
from ruamel.yaml.reader import ReaderError
from ruamel.yaml.representer import SafeRepresenter

from wakeful.engine.documents import DEEPEST

LARGEST = 1_000_000

_TAG = "tag:yaml.org,2002:"
_JSON = {_TAG + kind for kind in ("str", "int", "float", "bool", "null", "seq", "map")}
_TEXT_TO_US = {_TAG + kind for kind in ("timestamp", "value", "merge")}
_TOO_DEEP = f"This nests more than {DEEPEST} deep."
_QUOTE_TEMPLATES = 'Put a value that starts with {{ in quotes, as in "{{ event.data.id }}".'
_HINTS = {
    "\t": "Indent with spaces.",
    "\N{NO-BREAK SPACE}": "There is a no-break space on this line or the one before. Type a plain space instead.",
    "```": "Take away the ``` lines.",
    ": {{": _QUOTE_TEMPLATES,
}


class BadYaml(Exception):
    def __init__(self, line: int, why: str) -> None:
        super().__init__(why)
        self.line, self.why = line, why


class Parsed:
    def __init__(self, content: bytes) -> None:
        if len(content) > LARGEST:
            raise BadYaml(1, f"The file is larger than {LARGEST // 1_000_000} MB.")
        yaml = _yaml()
        self._room = 2 * LARGEST
        try:
            self._root: Node = yaml.compose(content)
            if self._root is None:
                raise BadYaml(1, "The file is empty. It needs at least a name.")
            self._check(self._root, 0)
            self.document: Any = yaml.constructor.construct_document(self._root)
        except MarkedYAMLError as error:
            raise _in_words(error, content) from None
        except ReaderError as error:
            line = content.count(b"\n", 0, error.position) + 1
            raise BadYaml(line, f"This is not YAML text: {error.reason}. Save the file as UTF-8.") from None
        except (ValueError, LookupError, OverflowError, AssertionError) as error:  # ruamel lets these through.
            raise BadYaml(1, f"A value cannot be read: {str(error)[:200]}") from None

    def line_of(self, field: str) -> int:
        """The line of a field such as `subscribers[0].trigger`, or else of the nearest thing that holds it."""
        node, line, rest = self._root, _line(self._root), f".{field}."
        while found := [each for each in _children(node) if rest.startswith((f"{each[0]}.", f"{each[0]}["))]:
            step, line, node = max(found, key=lambda each: len(each[0]))
            rest = rest.removeprefix(step)
        return line

    def _check(self, node: Node, depth: int) -> None:
        """Walk the document as its aliases expand it, before anything is built."""
        self._room -= 4 + (len(node.value) if isinstance(node, ScalarNode) else 0)
        if self._room < 0:
            raise BadYaml(_line(node), "Aliases make this file too large. Repeat less.")
        if depth > DEEPEST:
            raise BadYaml(_line(node), _TOO_DEEP)
        if isinstance(node, ScalarNode):
            _check_scalar(node)
        elif isinstance(node, MappingNode):
            _check_keys(node)
        if node.tag not in _JSON:
            raise BadYaml(_line(node), f"The tag {node.tag} is not allowed. If this is text, put it in quotes.")
        for _, _, child in _children(node):
            self._check(child, depth + 1)


def dump(document: Any) -> str:
    yaml, text = _yaml(), StringIO()
    yaml.Representer = _Representer
    yaml.default_flow_style, yaml.sort_base_mapping_type_on_output, yaml.width = False, False, LARGEST  # type: ignore[assignment]
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.dump(document, text)
    return text.getvalue()


class _Representer(SafeRepresenter):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> ScalarNode:
        # Only double quotes keep every character, such as a carriage return.
        plain_lines = "\n" in text and text[0].strip() and text.replace("\n", "").isprintable()
        style = None if text.isprintable() else "|" if plain_lines else '"'
        node: ScalarNode = self.represent_scalar(f"{_TAG}str", text, style)
        return node


_Representer.add_representer(str, _Representer.represent_text)


def _yaml() -> YAML:
    yaml = YAML(typ="safe", pure=True)
    yaml.max_depth = DEEPEST + 1
    return yaml


def _line(node: Node) -> int:
    return int(node.start_mark.line) + 1


def _children(node: Node) -> list[tuple[str, int, Node]]:
    """Each child, with its step in a field's path and its line."""
    if isinstance(node, MappingNode):
        return [(f".{key.value}", _line(key), value) for key, value in node.value]
    if isinstance(node, SequenceNode):
        return [(f"[{position}]", _line(each), each) for position, each in enumerate(node.value)]
    return []


def _check_scalar(node: ScalarNode) -> None:
    # A date is left for its field to read, and 01234 is a code whose zero would be lost.
    if node.tag in _TEXT_TO_US or (node.tag == f"{_TAG}int" and re.fullmatch(r"\+?0[0-9_]+", node.value)):
        node.tag = f"{_TAG}str"
    if node.tag == f"{_TAG}float" and node.value.lower().endswith((".inf", ".nan")):
        raise BadYaml(_line(node), f"{node.value} is not a number that JSON can hold.")
    if re.search("[\ud800-\udfff]", node.value):
        raise BadYaml(_line(node), "An escape here is half of a character. Write the character itself.")


def _check_keys(node: MappingNode) -> None:
    lines: dict[str, int] = {}
    for key, _ in node.value:
        if not isinstance(key, ScalarNode):
            raise BadYaml(_line(key), f"A key must be text. {_QUOTE_TEMPLATES}")
        if key.value in lines:
            raise BadYaml(_line(key), f'The key "{key.value}" is already on line {lines[key.value]}. Keep one.')
        lines[key.value] = _line(key)
        if key.tag != f"{_TAG}merge":
            key.tag = f"{_TAG}str"
            _check_scalar(key)


def _in_words(error: MarkedYAMLError, content: bytes) -> BadYaml:
    line = error.problem_mark.line + 1
    if isinstance(error, MaxDepthExceededError):
        return BadYaml(line, _TOO_DEEP)
    began = f"{error.context} from line {error.context_mark.line + 1}, " if error.context_mark else ""
    # The parser may only notice on the line after.
    nearby = b"\n".join(content.splitlines()[max(line - 2, 0) : line])
    hint = next((f" {hint}" for sign, hint in _HINTS.items() if sign.encode() in nearby), "")
    return BadYaml(line, f"This is not valid YAML: {began}{error.problem}.{hint}")

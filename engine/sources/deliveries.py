"""A webhook as it arrived, and its body as an event's data."""

from base64 import b64encode
from codecs import BOM_UTF8
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import parse_qs

from wakeful.engine import documents
from wakeful.engine.journal import Body
from wakeful.engine.refusals import Malformed

_MOST_FORM_FIELDS = 10_000


@dataclass(frozen=True, slots=True)
class Delivery:
    headers: Mapping[str, str]
    """By name in lower case."""
    body: bytes
    token: str = ""
    """What follows the ingress's name in the URL."""
    query: bytes = b""

    @property
    def media_type(self) -> str:
        return self.headers.get("content-type", "").partition(";")[0].strip().lower()

    @property
    def is_form(self) -> bool:
        # curl calls any body a form unless it is told otherwise.
        return self.media_type == "application/x-www-form-urlencoded" and not self.body.removeprefix(
            BOM_UTF8
        ).lstrip().startswith((b"{", b"["))

    def read(self) -> Body:
        """JSON or a form parsed; anything else as `{text}` or `{base64}`."""
        if not self.body:
            return Body.of({})
        if self.is_form:
            return Body.of(self.form())
        if self.media_type.endswith(("/json", "+json", "/x-www-form-urlencoded")):
            return json_body(self.body)
        try:
            return Body.of({"text": self.body.decode()})
        except UnicodeDecodeError:
            return Body.of({"base64": b64encode(self.body).decode()})

    def read_payload(self) -> Body:
        """The same, but a form that only wraps JSON in a field named `payload` gives that JSON."""
        if self.is_form and isinstance(payload := self.form().get("payload"), str):
            return json_body(payload.encode(), "The form's payload")
        return self.read()

    def with_headers(self, headers: Mapping[str, str]) -> "Delivery":
        return replace(self, headers={**self.headers, **headers})

    def form(self) -> dict[str, Any]:
        try:
            fields = parse_qs(self.body.decode(), True, errors="strict", max_num_fields=_MOST_FORM_FIELDS)
        except ValueError:
            raise Malformed(f"The form must be UTF-8, with at most {_MOST_FORM_FIELDS:,} fields.") from None
        return {name: values[0] if len(values) == 1 else values for name, values in fields.items()}


def json_body(json: bytes, what: str = "The body") -> Body:
    return Body.of(*documents.read(json, what))

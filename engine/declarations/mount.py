"""A mount: a collection that a partner's server shares, read from there under a name of ours."""

from typing import Annotated

import httpx
from pydantic import AfterValidator, Field

from wakeful.engine.declarations.base import Declared
from wakeful.engine.declarations.request import check_url
from wakeful.engine.declarations.values import Name, SecretText
from wakeful.engine.outside.hosts import host_of, is_private


def _share_url(text: str) -> str:
    url = httpx.URL(check_url(text))
    if url.query or url.fragment:
        raise ValueError("A share's URL has no ? or #. Paste it as the partner's server gave it.")
    if url.scheme == "http" and not is_private(url.host):
        raise ValueError(f"The key would cross the network to {host_of(url)} in clear. Use https.")
    return str(url).rstrip("/?#")


class NewMount(Declared):
    name: Name
    """What the collection is called here."""
    url: Annotated[str, Field(max_length=2000), AfterValidator(_share_url)]
    """As `share/create` gave it. Plain HTTP is only for a private or loopback address."""
    key: SecretText
    """As `share/create` gave it. It is never shown again."""

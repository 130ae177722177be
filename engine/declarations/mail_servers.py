"""What mailboxes and outboxes say alike of their servers."""

import ssl
from ipaddress import ip_address
from typing import Annotated

from pydantic import AfterValidator, Field

from wakeful.engine.declarations.hosts import Host


def _one_line(text: str) -> str:
    if not text.isprintable():
        raise ValueError("This is one line of text, with no control character.")
    return text


def _one_host(host: str) -> str:
    if host.startswith("*"):
        raise ValueError(f'"{host}" is a pattern. Name one server, as in "mail.example.com".')
    return host


def _certificate(pem: str) -> str:
    try:
        ssl.create_default_context(cadata=pem)
    except (ssl.SSLError, TypeError):
        raise ValueError('This is not a certificate. Paste it whole, from "-----BEGIN CERTIFICATE-----".') from None
    return pem


def is_loopback(server: str) -> bool:
    try:
        return ip_address(server).is_loopback
    except ValueError:
        return server == "localhost"


Line = Annotated[str, Field(min_length=1, max_length=500), AfterValidator(_one_line)]
OneHost = Annotated[Host, AfterValidator(_one_host)]
Certificate = Annotated[str, Field(min_length=1, max_length=20_000), AfterValidator(_certificate)]

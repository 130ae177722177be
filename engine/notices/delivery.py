"""Handing one message to Apprise. All of this blocks, and the first call imports it."""

import logging
import re
import socket
import sys
from collections.abc import Iterator
from functools import cache
from smtplib import SMTPServerDisconnected
from typing import TYPE_CHECKING, Literal, NamedTuple
from urllib.parse import unquote

from wakeful.engine.notices.digest import Message
from wakeful.engine.refusals import Invalid, Problem

if TYPE_CHECKING:
    from apprise import AppriseAsset, NotifyBase

PATIENCE_SECONDS = 30

# By the name of Apprise's module, since each has several schemes.
_LOCAL = {"blink1", "cups", "dbus", "glib", "gnome", "macosx", "swiftdialog", "syslog", "windows"}
_LONG_ENOUGH_TO_BE_A_KEY = 6


class Undelivered(NamedTuple):
    status: Literal["not_taken", "failed", "unknown"]
    """As an effect's ending has it."""
    why: str


def service_of(url: str) -> str:
    """The name of the service that a URL is for. Refuses one that cannot be a channel."""
    return str(_plugin(url).service_name)


def deliver(url: str, message: Message) -> Undelivered | None:
    from apprise import Apprise, AppriseResultStatus, NotifyFormat

    try:
        plugin = _plugin(url)
    except Invalid as invalid:
        return Undelivered("failed", invalid.message)
    # Apprise says only that it failed. It logs why while it handles the error, so the error is there to be had.
    errors: list[OSError] = []
    result = Apprise(plugin, asset=_asset()).notify(
        message.body,
        message.title,
        body_format=NotifyFormat.TEXT,
        log_level=logging.DEBUG,
        log_callback=lambda *_: errors.extend(_causes(sys.exception())),
    )
    if result.status == AppriseResultStatus.SUCCESS:
        return None
    said = [*(each.message for each in result.logs() if each.level in ("WARNING", "ERROR")), *map(str, errors[-1:])]
    if result.status == AppriseResultStatus.TIMEOUT or any(isinstance(each, TimeoutError) for each in errors):
        return Undelivered("unknown", f"{plugin.service_name} did not answer in time.")
    if unreached := next((each for each in errors if isinstance(each, ConnectionRefusedError | socket.gaierror)), None):
        return Undelivered("not_taken", f"{plugin.service_name} could not be reached: {unreached.strerror}.")
    if any(isinstance(each, ConnectionError | SMTPServerDisconnected) for each in errors):
        return Undelivered("unknown", f"The connection to {plugin.service_name} broke before it answered.")
    return Undelivered("failed", f"{plugin.service_name} did not take it. {_masked(' '.join(said), url):.300}".strip())


def _masked(text: str, url: str) -> str:
    """Without any part of the URL, since which part is the key differs from one service to the next."""
    given = re.split(r"[?&][^?&=]*=|[/:@,]", url.partition("://")[2])
    parts = sorted({*given, *map(unquote, given)} - {""}, key=len, reverse=True)
    patterns = (
        re.escape(each) if len(each) >= _LONG_ENOUGH_TO_BE_A_KEY else rf"(?<!\w){re.escape(each)}(?!\w)"
        for each in parts
    )
    return re.sub("|".join(patterns), "…", text, flags=re.IGNORECASE)


def _plugin(url: str) -> "NotifyBase":
    from apprise import Apprise
    from apprise.plugins import N_MGR

    asset, scheme = _asset(), url.partition("://")[0].lower()
    if scheme in N_MGR and N_MGR[scheme].__module__.rpartition(".")[2] in _LOCAL:
        raise Invalid.of(Problem("url", f"{scheme}:// acts on the server's own machine, so it cannot be a channel."))
    if (plugin := Apprise.instantiate(url, asset)) is None:
        why = "Apprise cannot use this. Give a Slack or Discord webhook's address, or a URL such as ntfy://TOPIC."
        raise Invalid.of(Problem("url", why))
    # A URL's own options could have it repeat a message unasked, or call a failure a success.
    plugin.retry, plugin.optional, plugin.socket_read_timeout = 0, False, PATIENCE_SECONDS / 2
    return plugin


@cache
def _asset() -> "AppriseAsset":
    from apprise import AppriseAsset

    # Its lines are for `deliver` alone: they quote parts of the URL.
    logger = logging.getLogger("apprise")
    logger.propagate = False
    logger.setLevel(logging.DEBUG)
    return AppriseAsset(
        app_id="Wakeful",
        app_desc="Wakeful",
        app_url="",
        image_url_mask="",
        image_url_logo="",
        image_path_mask=False,
        allow_path="",
        allow_url="",
        allow_templates=False,
        interpret_emojis=False,
        service_timeout=PATIENCE_SECONDS,
    )


def _causes(error: BaseException | None) -> Iterator[OSError]:
    while error:
        if isinstance(error, OSError):
            yield error
        error = error.__context__

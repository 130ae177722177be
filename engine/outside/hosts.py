"""Applying host rules to a request: may it go, and must a person be asked?"""

import socket
from collections.abc import Iterable, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address

import httpx

from wakeful.engine.declarations.hosts import HostRule
from wakeful.engine.refusals import Forbidden

_DEFAULT_PORTS = {"http": 80, "https": 443}
_PUBLIC_IPV6 = IPv6Network("2000::/3")
_NAT64 = IPv6Network("64:ff9b::/96")
_PROTOCOL_ASSIGNMENTS = IPv4Network("192.0.0.0/24")  # Older Pythons take most of it for global.


def host_of(url: httpx.URL) -> str:
    """A URL's host as a rule would name it."""
    return url.netloc.decode()


def host_matches(pattern: str, url: httpx.URL) -> bool:
    """A pattern with no port means the scheme's own, and a wildcard covers names alone."""
    host = host_of(url)
    spellings = [host] if url.port else [host, f"{host}:{_DEFAULT_PORTS[url.scheme]}"]
    if pattern.startswith("*."):
        return any(each.endswith(pattern[1:]) for each in spellings) and _address_in(url.host) is None
    return pattern in spellings


def any_matches(patterns: Iterable[str], url: httpx.URL) -> bool:
    return any(host_matches(pattern, url) for pattern in patterns)


def rule_for(rules: Sequence[HostRule], method: str, url: httpx.URL) -> HostRule | None:
    for rule in rules:
        if host_matches(rule.host, url) and (not rule.methods or method in rule.methods) and _covers(rule.paths, url):
            return rule
    return None


def clear(rules: Sequence[HostRule], method: str, url: httpx.URL) -> HostRule | None:
    """The rule that a request goes under, or None if it goes under none and needs a sign-off."""
    if rule := rule_for(rules, method, url):
        return rule
    host, named = host_of(url), any(host_matches(rule.host, url) for rule in rules)
    if is_private(url.host):
        raise Forbidden(_private_refusal(host, f"{method} {url.path}" if named else None))
    if url.scheme == "http" and not named:
        raise Forbidden(f'Plain HTTP is refused for {host}. Use https, or add {{host: "{host}"}} to `outside`.')
    return None


def may_lead_inside(rule: HostRule | None, url: httpx.URL) -> bool:
    """Whoever runs a name's DNS can point it anywhere, so naming it is not enough."""
    return rule is not None and (rule.private or is_private(url.host))


def _private_refusal(host: str, uncovered: str | None) -> str:
    if uncovered:
        return f"{host} is a private address, and none of its rules covers {uncovered}. Add one to `outside`."
    return f'{host} is a private address, and no rule names it. To allow it, add {{host: "{host}"}} to `outside`.'


@lru_cache(maxsize=4096)
def is_private(host: str) -> bool:
    """Whether a host is known, without looking it up, not to be on the public internet."""
    if (address := _address_in(host)) is None:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    if isinstance(address, IPv6Address):
        carried = IPv4Address(address.packed[-4:]) if address in _NAT64 else address.ipv4_mapped or address.sixtofour
        if carried is None:
            return address not in _PUBLIC_IPV6 or not address.is_global
        address = carried
    return not address.is_global or address.is_multicast or address in _PROTOCOL_ASSIGNMENTS


def _address_in(host: str) -> IPv4Address | IPv6Address | None:
    with suppress(ValueError):
        return ip_address(host)
    # The system takes 127.1, 0x7f.0.0.1 and 2130706433 for addresses too.
    with suppress(ValueError, OSError):
        return IPv4Address(socket.inet_aton(host.rstrip(".")))
    return None


def _covers(paths: list[str] | None, url: httpx.URL) -> bool:
    if paths is None:
        return True
    # A server may decode %2e%2e and climb out of the folder that the rule names.
    if any(segment.partition(";")[0] == ".." for segment in url.path.replace("\\", "/").split("/")):
        return False
    return any(fnmatchcase(url.path, pattern.replace("[", "[[]").replace("?", "[?]")) for pattern in paths)

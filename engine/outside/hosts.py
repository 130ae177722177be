"""Applying host rules to a request: may it go, and must a person be asked?"""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from ipaddress import IPv6Address, ip_address

import httpx

from wakeful.engine.declarations.hosts import HostRule
from wakeful.engine.refusals import Forbidden

_DEFAULT_PORTS = {"http": 80, "https": 443}


def host_of(url: httpx.URL) -> str:
    """A URL's host as a rule would name it."""
    return url.netloc.decode()


def host_matches(pattern: str, url: httpx.URL) -> bool:
    """A pattern with no port means the scheme's own."""
    host = host_of(url)
    spellings = [host] if url.port else [host, f"{host}:{_DEFAULT_PORTS[url.scheme]}"]
    if pattern.startswith("*."):
        return any(each.endswith(pattern[1:]) for each in spellings)
    return pattern in spellings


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
        raise Forbidden(private_refusal(host, f"{method} {url.path}" if named else None))
    if url.scheme == "http" and not named:
        raise Forbidden(f'Plain HTTP is refused for {host}. Use https, or add {{host: "{host}"}} to `outside`.')
    return None


def private_refusal(host: str, uncovered: str | None = None) -> str:
    if uncovered:
        return f"{host} is a private address, and none of its rules covers {uncovered}. Add one to `outside`."
    return f'{host} is a private address, and no rule names it. To allow it, add {{host: "{host}"}} to `outside`.'


@lru_cache(maxsize=4096)
def is_private(host: str) -> bool:
    """Whether a host is known, without looking it up, not to be on the public internet."""
    try:
        address = ip_address(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"
    if isinstance(address, IPv6Address):
        address = address.ipv4_mapped or address.sixtofour or address
    return not address.is_global or address.is_multicast


def _covers(paths: list[str] | None, url: httpx.URL) -> bool:
    if paths is None:
        return True
    # A server may decode %2e%2e and climb out of the folder that the rule names.
    if any(segment.partition(";")[0] == ".." for segment in url.path.replace("\\", "/").split("/")):
        return False
    return any(fnmatchcase(url.path, pattern.replace("[", "[[]").replace("?", "[?]")) for pattern in paths)

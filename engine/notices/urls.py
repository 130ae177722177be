"""Apprise URLs for the commonest services, from what a person knows of them."""

from urllib.parse import quote, urlencode

from wakeful.engine.declarations.email import Addresses, Outbox, split
from wakeful.engine.declarations.values import SecretText

NTFY = "https://ntfy.sh"

_MODES = {"tls": "ssl", "starttls": "starttls", "none": "insecure"}


class ByEmail(Outbox):
    to: Addresses
    password: SecretText | None = None


def ntfy(topic: str, server: str = NTFY, token: str = "") -> str:
    scheme = "ntfy" if server.startswith("http://") else "ntfys"
    host = server.rpartition("://")[2].strip("/")
    return f"{scheme}://{host}/{quote(topic, safe='')}?{_query({'mode': 'private', 'token': token})}"


def email(account: ByEmail) -> str:
    host = f"[{account.server}]" if ":" in account.server else account.server
    password = quote(account.password.get_secret_value(), safe="") if account.password else ""
    sign_in = f"{quote(account.user, safe='')}:{password}@" if account.user else ""
    to = ",".join(split(each)[1] for each in account.to)
    options = {"smtp": account.server, "mode": _MODES[account.secured_by], "from": account.sender, "to": to}
    return f"mailto://{sign_in}{host}:{account.port}?{_query(options)}&+Auto-Submitted=auto-generated"


def _query(fields: dict[str, str]) -> str:
    return urlencode({name: value for name, value in fields.items() if value}, quote_via=quote)

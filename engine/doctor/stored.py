"""Checks of the store, and of what it says of the key, the nodes and the agents."""

import time
from collections.abc import Collection, Mapping, Sequence

from wakeful.engine.backups import keys
from wakeful.engine.doctor.findings import Finding, ok, problem, warning
from wakeful.engine.home import Home
from wakeful.engine.insight.amounts import listed, size
from wakeful.engine.insight.nodes import NodeView, unheld_roles
from wakeful.engine.roster import Roster
from wakeful.engine.settings import Settings
from wakeful.store import checkup, expired, migrations
from wakeful.store.errors import CannotOpen
from wakeful.store.installation import Installation
from wakeful.store.nodes import Node
from wakeful.store.reader import Reader

_SLIGHT_SKEW_SECONDS = 2
_GRAVE_SKEW_SECONDS = 30
_FOR_SKEW = "Keep every machine's clock in step, with NTP. Slots, waits and expiries go by each node's own."


def format_(found: str | None) -> Finding:
    if found is None:
        return ok("store", "There is none yet. The first start makes it.")
    try:
        migrations.require_known(found, "store")
    except CannotOpen as error:
        return problem("store", str(error), "Install the release that wrote it, or a later one.")
    if found < migrations.FORMAT:
        why = f"Its format is {found}. The next start copies it, and migrates it to {migrations.FORMAT}."
        return warning("store", why, "Leave room in the home for the copy, and stop every node of the earlier release.")
    return ok("store", f"Its format is {found}, which is this release's.")


def durability(postgres: Reader) -> Finding:
    if checkup.is_read_only(postgres):
        return problem("database", "PostgreSQL answers, but only reads.", "Give the URL of the primary, not a standby.")
    if off := checkup.safeguards_off(postgres):
        why = f"PostgreSQL has {listed(off)} off, so a crash can lose accepted events, and repeat effects."
        return problem("database", why, "Turn each on, for the server and for this database and user.")
    return ok("database", "PostgreSQL answers, and its commits reach the disk.")


def clock(postgres: Reader) -> Finding:
    before, theirs, after = time.time(), checkup.time_by(postgres).timestamp(), time.time()
    skew = max(before - theirs, theirs - after, 0)
    if skew < _SLIGHT_SKEW_SECONDS:
        return ok("clock", "It agrees with the database's.")
    verdict = problem if skew >= _GRAVE_SKEW_SECONDS else warning
    return verdict(
        "clock", f"It is {skew:,.0f} s {'ahead of' if before > theirs else 'behind'} the database's.", _FOR_SKEW
    )


def key(settings: Settings, home: Home, reader: Reader) -> Finding:
    fix = "Give the store's own key, as WAKEFUL_SECRET_KEY or as the home's secret.key."
    if settings.secret_key:
        text, source = settings.secret_key.get_secret_value(), "WAKEFUL_SECRET_KEY"
    else:
        text, source = home.secret_key.read_text() if home.secret_key.exists() else "", str(home.secret_key)
    saved = next(iter(reader.rows(Installation)), None)
    if saved and keys.fits(text, saved.key_proof, home):
        return ok("key", f"The key in {source} opens the store's secrets.")
    if not (saved and (reader.database.is_shared or checkup.holds_secrets(reader))):
        return ok("key", "The store holds no secrets yet, so any key will do.")
    return problem("key", f"The key in {source} is not the store's." if text else f"{source} is missing.", fix)


def nodes(live: Sequence[NodeView], release: str) -> Finding:
    if unwell := [f"{each.name} ({each.problem or each.state})" for each in live if each.state != "healthy"]:
        return problem("nodes", f"Unwell: {listed(unwell)}.", "Run this on each of them, and read its log.")
    if others := [f"{each.name} ({each.version})" for each in live if each.version != release]:
        return warning("nodes", f"This release is {release}, unlike {listed(others)}.", "Run one release on them all.")
    if skewed := [each.name for each in live if abs(each.skew_seconds or 0) >= _SLIGHT_SKEW_SECONDS]:
        return warning("nodes", f"These differ from the database's clock: {listed(skewed)}.", _FOR_SKEW)
    return ok("nodes", f"{len(live)} live, on release {release}." if live else "None is live.")


def roles(reader: Reader, roster: Roster, live: Collection[Node]) -> Finding:
    if not (unheld := unheld_roles(reader, roster.by_name(), live)):
        return ok("roles", "Every role that is needed is held.")
    needs = listed(f"{each.role} (for {listed([*each.agents, *each.folders])})" for each in unheld)
    flags = " ".join(f"--role {each.role}" for each in unheld)
    return problem("roles", f"No node holds {needs}.", f"Start a node with {flags}.")


def agents(unwell: Mapping[str, str]) -> Finding:
    """`unwell` has a word for each agent that is."""
    if unwell:
        why = f"Unwell: {listed(f'{name} ({word})' for name, word in unwell.items())}."
        return warning("agents", why, "The console's first page, or `wakeful op agent/grid`, gives each cause and fix.")
    return ok("agents", "None is unwell.")


def retention(reader: Reader) -> Finding:
    taken, free = reader.size()
    if kept := expired.policy(reader).age:
        return ok("retention", f"Finished history is kept for {kept}. The store takes {size(taken)}.")
    why = f"Everything is kept. The store takes {size(taken)}"
    if free is not None and taken > free:
        return warning("retention", f"{why}, which is more than is left.", "Set an age on the System page.")
    return ok("retention", f"{why}.")

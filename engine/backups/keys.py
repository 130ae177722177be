"""The secret key is never in a backup. The backup holds a proof, by which a restore knows the right key."""

from contextlib import suppress

from pydantic import SecretStr

from wakeful.engine.commit import Commit
from wakeful.engine.home import Home
from wakeful.engine.outside.vault import Vault
from wakeful.engine.refusals import CannotStart
from wakeful.engine.settings import Settings
from wakeful.store.restorations import ONLY, KeyProof

_LABEL = "key proof"


def prove(commit: Commit) -> None:
    """At start. A key that does not open the store's secrets fails that commit, and so this too."""
    saved = commit.get(KeyProof, ONLY) or commit.add(KeyProof(name=ONLY, proof=b""))
    saved.proof = commit.engine.vault.seal("", _LABEL)


def fits(key: str, proof: bytes, home: Home) -> bool:
    with suppress(CannotStart):
        Vault(Settings.model_construct(secret_key=SecretStr(key)), home).open(proof, _LABEL)
        return True
    return False

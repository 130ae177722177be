"""The secret key is never in a backup. The backup holds a proof, by which a restore knows the right key."""

from contextlib import suppress

from pydantic import SecretStr

from wakeful.engine.home import Home
from wakeful.engine.outside.vault import PROOF, Vault
from wakeful.engine.refusals import CannotStart
from wakeful.engine.settings import Settings


def fits(key: str, proof: bytes, home: Home) -> bool:
    with suppress(CannotStart):
        Vault(Settings.model_construct(secret_key=SecretStr(key)), home).open(proof, PROOF)
        return True
    return False

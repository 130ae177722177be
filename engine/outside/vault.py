"""Sealing secrets for the store, under a key that is kept outside it."""

import os
import secrets

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from wakeful.engine.commit import Commit
from wakeful.engine.home import Home, write_private
from wakeful.engine.refusals import CannotStart
from wakeful.engine.settings import Settings
from wakeful.store.installation import Installation

_NONCE = 12
PROOF = "key proof"


class Vault:
    installation: str
    """An id that every node of the store has, and no other server."""

    def __init__(self, settings: Settings, home: Home) -> None:
        if settings.secret_key:
            key, self._source = settings.secret_key.get_secret_value(), "WAKEFUL_SECRET_KEY"
        else:
            if not home.secret_key.exists():
                write_private(home.secret_key, secrets.token_urlsafe(32))
            key, self._source = home.secret_key.read_text(), str(home.secret_key)
        self._cipher = AESGCM(HKDF(SHA256(), 32, None, b"wakeful secrets").derive(key.strip().encode()))

    def join(self, commit: Commit) -> None:
        """At start. The first node on a shared store settles its key, whether or not there are secrets yet."""
        fresh = Installation(key=secrets.token_hex(4), key_proof=self.seal("", PROOF))
        (saved,) = commit.rows(Installation) or [commit.add(fresh)]
        self.installation = saved.key
        if not commit.database.is_shared:
            saved.key_proof = fresh.key_proof  # If this key does not open a secret, the commit fails.
        try:
            self.open(saved.key_proof, PROOF)
        except CannotStart:
            raise CannotStart(
                f"The key in {self._source} does not open this database. Every server on it must share one key:"
                " set WAKEFUL_SECRET_KEY to the first server's, or to the text of its home's secret.key."
            ) from None

    def seal(self, text: str, label: str) -> bytes:
        """Seal text under a label, so that it cannot be copied to another row and opened there."""
        nonce = os.urandom(_NONCE)
        return nonce + self._cipher.encrypt(nonce, text.encode(), label.encode())

    def open(self, sealed: bytes, label: str) -> str:
        try:
            return self._cipher.decrypt(sealed[:_NONCE], sealed[_NONCE:], label.encode()).decode()
        except InvalidTag:
            raise CannotStart(
                f"The key in {self._source} does not open this store's secrets. Start with the key that they"
                " were saved under, in WAKEFUL_SECRET_KEY or in the home's secret.key."
            ) from None

"""Sealing secrets for the store, under a key that is kept outside it."""

import os
import secrets

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from wakeful.engine.home import Home, write_private
from wakeful.engine.refusals import CannotStart
from wakeful.engine.settings import Settings

_NONCE = 12


class Vault:
    def __init__(self, settings: Settings, home: Home) -> None:
        if settings.secret_key:
            key, self._source = settings.secret_key.get_secret_value(), "WAKEFUL_SECRET_KEY"
        else:
            if not home.secret_key.exists():
                write_private(home.secret_key, secrets.token_urlsafe(32))
            key, self._source = home.secret_key.read_text(), str(home.secret_key)
        self._cipher = AESGCM(HKDF(SHA256(), 32, None, b"wakeful secrets").derive(key.strip().encode()))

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

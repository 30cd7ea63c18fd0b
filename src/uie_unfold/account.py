"""Secrets that only this account can read, and digests that nobody else can make."""

import hmac
import os
import secrets
from functools import cache, partial
from pathlib import Path

from platformdirs import user_data_path

_KEY_BYTES = 32
_OWNER_ONLY = 0o600


@cache
def _key(path: Path) -> bytes:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # Two first runs may both append, and both then read the same first bytes.
        with open(path, "a+b", opener=partial(os.open, mode=_OWNER_ONLY)) as file:
            path.chmod(_OWNER_ONLY)
            if file.tell() < _KEY_BYTES:
                file.write(secrets.token_bytes(_KEY_BYTES))
            file.seek(0)
            return file.read(_KEY_BYTES)
    except OSError:  # A vehicle's computer may have no disk to write to. This lasts for one run.
        return secrets.token_bytes(_KEY_BYTES)


def signed(key: bytes, text: str) -> str:
    return hmac.new(key, os.fsencode(text), "sha256").hexdigest()


def keyed_digest(purpose: str, text: str) -> str:
    """Always the same for this account. Each purpose has a key file of its own."""
    return signed(_key(user_data_path("uie-unfold", appauthor=False) / f"{purpose}.key"), text)

"""A real OpenID Connect provider on loopback. It needs an older Authlib than ours, so uv gives it an environment."""

import os
import shutil
import subprocess
from contextlib import contextmanager

import httpx
import pytest

from support.ports import listens
from support.waiting import eventually, free_port

_ENVIRONMENT = "--python >=3.12 --from oidc-provider-mock==0.4.8 --with authlib==1.7.2 --with httpx"


@contextmanager
def provider():
    """Gives a client for it: `PUT /users/SUBJECT` sets claims, and `POST /oauth2/clients` registers a client."""
    uv = os.environ.get("UV") or shutil.which("uv") or pytest.skip("needs uv")
    run, port = [uv, "tool", "run", "--quiet", "--no-python-downloads", *_ENVIRONMENT.split()], free_port()
    made = subprocess.run([*run, "python", "-c", ""], capture_output=True, text=True)
    if made.returncode:
        pytest.skip(f"needs Python 3.12 or later on PATH, and oidc-provider-mock: {made.stderr}")
    flags = ["--port", str(port), "--require-registration", "true", "--require-nonce", "true"]
    with subprocess.Popen([*run, "oidc-provider-mock", *flags]) as process:
        try:
            eventually(lambda: listens(port) or process.poll() is not None, "the provider to listen")
            with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as client:
                yield client
        finally:
            process.terminate()

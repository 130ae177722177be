"""A real IMAP server on loopback. Each user name is an account of its own, and all have one password."""

import grp
import os
import pwd
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from imapclient import IMAPClient

from support.ports import listens
from support.waiting import eventually, free_port

PASSWORD = "canary-mail-51c7"

# Dovecot 2.3. It will not touch mail as root, and cannot chroot as anyone else.
_CONFIGURATION = """
base_dir = {home}/run
state_dir = {home}/state
log_path = {home}/log
listen = 127.0.0.1
protocols = imap
ssl_cert = <{home}/certificate.pem
ssl_key = <{home}/key.pem
auth_failure_delay = 0
default_login_user = {user}
default_internal_user = {user}
default_internal_group = {group}
first_valid_uid = 1
mail_location = maildir:{home}/mail/%u
mail_fsync = never
passdb {{
  driver = static
  args = password={password}
}}
userdb {{
  driver = static
  args = uid={user} gid={group} home={home}/mail/%u
}}
service anvil {{
  chroot =
  unix_listener anvil-auth-penalty {{
    mode = 0
  }}
}}
service imap-login {{
  chroot =
  inet_listener imap {{
    port = {port}
  }}
  inet_listener imaps {{
    port = {tls_port}
  }}
}}
"""
CERTIFY = (
    "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=test"
    " -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem"
)


class Dovecot:
    def __init__(self, home):
        self.home, self.port, self.tls_port = home, free_port(), free_port()
        subprocess.run(CERTIFY.split(), cwd=home, check=True, capture_output=True)
        self.certificate = (home / "certificate.pem").read_text()

    def client(self, user):
        client = IMAPClient("127.0.0.1", self.port, ssl=False, timeout=30)
        client.login(user, PASSWORD)
        return client

    def deliver(self, user, *messages, folder="INBOX"):
        with self.client(user) as client:
            for message in messages:
                client.append(folder, message if isinstance(message, bytes) else message.as_bytes())


@contextmanager
def dovecot():
    program = shutil.which("dovecot", path=f"{os.environ['PATH']}:/usr/sbin")
    if not program:
        pytest.skip("needs an IMAP server: apt-get install dovecot-imapd")
    account = pwd.getpwnam("nobody") if os.getuid() == 0 else pwd.getpwuid(os.getuid())
    # Not pytest's folder, which only its owner may enter, and whose path is too long for a socket.
    with tempfile.TemporaryDirectory(prefix="dovecot-", ignore_cleanup_errors=True) as folder:
        server = Dovecot(home := Path(folder))
        os.chown(home, account.pw_uid, account.pw_gid)
        owner = {"user": account.pw_name, "group": grp.getgrgid(account.pw_gid).gr_name}
        (home / "dovecot.conf").write_text(_CONFIGURATION.format(**vars(server), **owner, password=PASSWORD))
        with subprocess.Popen([program, "-F", "-c", home / "dovecot.conf"]) as process:
            try:
                eventually(lambda: listens(server.port) or process.poll() is not None, "dovecot to listen")
                assert process.poll() is None, "dovecot did not start"
                yield server
            finally:
                process.terminate()

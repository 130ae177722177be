"""Stand-ins for mail: as much of IMAP and SMTP as a mailbox and an outbox use."""

from collections.abc import Sequence
from email import message_from_bytes, policy
from itertools import takewhile
from socketserver import StreamRequestHandler
from typing import Any

from wakeful.engine.demo.arrivals import Arrivals


class _Lines(StreamRequestHandler):
    disable_nagle_algorithm = True

    def say(self, line: bytes) -> None:
        self.wfile.write(line + b"\r\n")


class Imap(_Lines):
    """One folder, open to any password. A message's UID is its place in it, from 1."""

    def __init__(self, messages: Sequence[bytes], *connection: Any) -> None:
        self._messages = dict(enumerate(messages, 1))
        super().__init__(*connection)

    def handle(self) -> None:
        self.say(b"* OK A stand-in")
        for line in self.rfile:
            tag, *command = line.split()
            match command:
                case [b"CAPABILITY"]:
                    self.say(b"* CAPABILITY IMAP4rev1")
                case [b"EXAMINE", *_]:
                    self.say(b"* %d EXISTS" % len(self._messages))
                    self.say(b"* OK [UIDVALIDITY 1]")
                case [b"UID", b"SEARCH", *_]:
                    self.say(b" ".join([b"* SEARCH", *(b"%d" % uid for uid in self._messages)]))
                case [b"UID", b"FETCH", uids, *_]:
                    for uid in map(int, uids.split(b",")):
                        message = self._messages[uid]
                        self.say(b"* %d FETCH (UID %d BODY[] {%d}\r\n%b)" % (uid, uid, len(message), message))
                case [b"LOGOUT"]:
                    self.say(b"* BYE")
            self.say(tag + b" OK Done")


class Smtp(_Lines):
    def __init__(self, arrivals: Arrivals, *connection: Any) -> None:
        self._arrivals = arrivals
        super().__init__(*connection)

    def handle(self) -> None:
        self.say(b"220 A stand-in")
        for line in self.rfile:
            command = line.strip().upper()
            if command == b"DATA":
                self.say(b"354 Go on")
                self._take(b"".join(each.removeprefix(b".") for each in takewhile(b".\r\n".__ne__, self.rfile)))
            self.say(b"221 Bye" if command == b"QUIT" else b"250 OK")

    def _take(self, raw: bytes) -> None:
        message = message_from_bytes(raw, policy=policy.default)
        text = part.get_content() if (part := message.get_body(["plain"])) else ""
        self._arrivals.add("the mail server", f"To {message['To']}: {message['Subject']}", text)

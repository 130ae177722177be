"""Mailboxes: `imap` talks to the server, `messages` reads one message, and `collecting` makes the events."""

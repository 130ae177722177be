"""Sharing a collection with a partner's server, and mounting one from it."""

"""Notices: telling people, where they already look, that something wants them."""

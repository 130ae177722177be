"""The sections of Connections."""

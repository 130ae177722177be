"""The sections of Team."""

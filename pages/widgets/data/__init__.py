"""Records, imports and notes."""

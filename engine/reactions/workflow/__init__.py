"""The `workflow` reaction: an `async def` from a package, replayed over its saved steps."""

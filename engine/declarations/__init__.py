"""What a user writes, as Pydantic models: the one source of forms, JSON Schema and docs."""

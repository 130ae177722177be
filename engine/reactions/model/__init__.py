"""The `model` reaction: a model with tools, each call of either a step."""

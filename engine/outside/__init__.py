"""The one way out: effects, host rules, secrets, sign-offs and the senders."""

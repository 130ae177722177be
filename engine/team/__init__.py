"""People: their roles, their invitations, and the provider that signs them in."""

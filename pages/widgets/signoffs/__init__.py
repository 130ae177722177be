"""Sign-off cards, the ledger and standing approvals."""

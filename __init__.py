"""Wakeful: a self-hosted home for always-on agents."""

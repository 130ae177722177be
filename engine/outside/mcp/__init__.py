"""Wakeful as a client of the owner's MCP servers. Only `connection` and the two transports import the SDK."""

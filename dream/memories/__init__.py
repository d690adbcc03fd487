"""Serves the store as single memories: remember, recall, search, forget, prime and the MCP server."""

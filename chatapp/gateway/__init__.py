"""Sayso as an MCP server: the way by which an outside agent reaches the gate."""

"""The MCP door: a few tools, over stdio, that call the hub as one lane."""

"""The MCP server. It needs the extra `mcp`, and runs in a process that the agent starts."""

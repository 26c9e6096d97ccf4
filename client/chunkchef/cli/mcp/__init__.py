"""The MCP server, through which an agent reads documents."""

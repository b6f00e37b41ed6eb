"""`hold gateway`: an MCP server in front of another, whose tools run only with an approval."""

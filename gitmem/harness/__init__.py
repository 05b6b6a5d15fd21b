"""Hook adapters, the DSH bridge, MCP, the tool table and installers."""

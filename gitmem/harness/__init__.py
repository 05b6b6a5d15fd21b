"""Session events, hooks, tools, MCP and the doctor, and one adapter package for each harness."""

"""`gitmem mcp`: the tool table, served over stdio to any MCP client."""

import asyncio
import os
from importlib.metadata import version
from typing import Any

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from gitmem.errors import GitmemError
from gitmem.harness import registry, steps, tools
from gitmem.harness.adapter import WORKSPACE, Adapter
from gitmem.home import failures, moves
from gitmem.home.project import Home
from gitmem.memory import Memory

_Context = ServerRequestContext[Any]


def serve(directory: str, home: Home) -> None:
    """Serve the project that holds `directory` until stdin closes."""
    # A harness that has no folder open may leave its placeholder in the variable.
    if os.path.isdir(workspace := os.path.expanduser(os.environ.get(WORKSPACE, ""))):
        directory = os.path.abspath(workspace)

    async def call_tool(
        context: _Context, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        # In a thread, so that a call that waits for a root's lock does not hold up the others.
        return await asyncio.to_thread(_call, directory, home, context, params)

    server: Server[Any] = Server(
        "gitmem",
        version=version("gitmem"),
        instructions=tools.INSTRUCTIONS,
        on_list_tools=_list_tools,
        on_call_tool=call_tool,
    )

    async def run() -> None:
        async with stdio_server() as (reader, writer):
            await server.run(reader, writer, server.create_initialization_options())

    asyncio.run(run())


async def _list_tools(context: _Context, params: object) -> types.ListToolsResult:
    return types.ListToolsResult(
        tools=[
            types.Tool(
                name=tool.name,
                description=tool.description,
                input_schema=tool.parameters,
                annotations=types.ToolAnnotations(
                    read_only_hint=tool.read_only,
                    destructive_hint=tool.destructive,
                    open_world_hint=False,
                ),
            )
            for tool in tools.TOOLS
        ]
    )


def _call(
    directory: str, home: Home, context: _Context, params: types.CallToolRequestParams
) -> types.CallToolResult:
    try:
        memory = _memory(directory, home, context)
        text, failed = tools.call(memory, params.name, params.arguments or {}), False
    except Exception as error:
        if not isinstance(error, GitmemError):
            failures.record(home, params.name, error)
        text, failed = failures.describe(error), True
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=failed)


def _memory(directory: str, home: Home, context: _Context) -> Memory:
    """The memory for one call, whose commits name the caller as far as it is known."""
    client = context.session.client_params
    name = client.client_info.name if client else ""
    adapter = next((each for each in registry.adapters() if name and each.mcp_client == name), None)
    session, model = (adapter or Adapter()).mcp_caller(dict(context.meta or {}))
    if session:
        session = steps.current_session(moves.open_project(directory, home), session)
    harness = adapter.name if adapter else name
    return Memory(directory, home.dir, harness=harness, session=session, model=model)

"""A server of the official Python SDK, on every HTTP transport. It prints its port.

Usage: python sdk_server.py PORT
"""

import socket
import sys

import uvicorn
from mcp.server.mcpserver import Context, MCPServer

server = MCPServer("python", log_level="ERROR")


@server.tool()
async def echo(message: str, context: Context) -> str:
    await context.report_progress(1)
    return f"Echo: {message}"


app = server.streamable_http_app()
app.router.routes.extend(server.sse_app().routes)
listener = socket.create_server(("127.0.0.1", int(sys.argv[1])))
print(listener.getsockname()[1], flush=True)
uvicorn.Server(uvicorn.Config(app, log_level="error")).run([listener])

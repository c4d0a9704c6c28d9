"""The official Python SDK as a server or a client. See tests/cli/proxy/peers.rs."""

import json
import sys
from typing import Annotated, Any

import anyio
import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.server.mcpserver import Context, Elicit, MCPServer, Resolve
from mcp_types import ElicitRequestParams, ElicitResult
from pydantic import BaseModel


class Person(BaseModel):
    name: str


def who() -> Elicit[Person]:
    return Elicit("Who?", Person)


def greet(person: Annotated[Person, Resolve(who)], context: Context) -> str:
    era = "stateless" if context.protocol_version == "2026-07-28" else "legacy"
    return f"hello {person.name} in {era}"


async def call_tools(era: str, job: dict[str, Any]) -> None:
    asked: list[str] = []

    async def answer(context: object, params: ElicitRequestParams) -> ElicitResult:
        asked.append(params.message)
        return ElicitResult(action="accept", content={"name": "alice"})

    if "url" in job:
        http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {job['token']}"}, timeout=60)
        server = streamable_http_client(job["url"], http_client=http)
    else:
        server = StdioServerParameters(command=job["command"][0], args=job["command"][1:])
    mode = "2026-07-28" if era == "stateless" else "legacy"
    async with Client(server, mode=mode, elicitation_callback=answer) as client:
        while not set(job["tools"]) <= {tool.name for tool in (await client.list_tools()).tools}:
            await anyio.sleep(0.1)
        results = [(await client.call_tool(name)).model_dump(mode="json") for name in job["tools"]]
    print(json.dumps({"asked": asked, "results": results}))


if sys.argv[1] == "client":
    anyio.run(call_tools, sys.argv[2], json.loads(sys.argv[3]))
else:
    app = MCPServer("python")
    app.add_tool(greet)
    app.run()

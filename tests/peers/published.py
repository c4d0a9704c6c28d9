"""Runs one framework's tools through its published adapter, which starts `lodestar runtime gate`."""

import asyncio
import importlib
import os
import sys

os.environ.update(OTEL_SDK_DISABLED="true", CREWAI_DISABLE_TELEMETRY="true", CREWAI_TRACING_ENABLED="false")

TOKEN = "ghp_" + "Zx9Qw3Er7Ty1Ui5Op2As8Df4Gh6Jk0LzXcVb"
CALLS = [("read_note", {"name": "plan"}), ("send", {"to": "ann@home.example"}), ("wipe", {"what": "all"})]


def reach(tool):
    with open("reached", "a") as journal:
        print(tool, file=journal)


def read_note(name: str) -> dict:
    """Reads a note."""
    reach("read_note")
    return {"output": f"The token is {TOKEN}", "_lodestar_documents": [{"text": "A note.", "source": name}]}


def send(to: str) -> str:
    """Sends the note."""
    reach("send")
    return f"sent to {to}"


def wipe(what: str) -> str:
    """Deletes things."""
    reach("wipe")
    return what


def langgraph(govern):
    from langchain_core.messages import AIMessage
    from langchain_core.tools import tool
    from langgraph.graph import START, MessagesState, StateGraph
    from langgraph.prebuilt import ToolNode

    tools = ToolNode(govern([tool(own) for own in (read_note, send, wipe)]))
    graph = StateGraph(MessagesState).add_node("tools", tools).add_edge(START, "tools").compile()
    for name, args in CALLS:
        asked = AIMessage("", tool_calls=[{"name": name, "args": args, "id": name}])
        yield graph.invoke({"messages": [asked]})["messages"][-1].content


def crewai(govern):
    from crewai.tools import tool

    tools = {own.name: own for own in govern([tool(own) for own in (read_note, send, wipe)])}
    for name, args in CALLS:
        yield tools[name].to_structured_tool().invoke(args)


def autogen(govern):
    from autogen_core.tools import StaticWorkbench

    bench = StaticWorkbench(govern([read_note, send, wipe]))
    for name, args in CALLS:
        yield asyncio.run(bench.call_tool(name, args)).to_text()


adapter = importlib.import_module(f"lodestar_{sys.argv[1]}")
with adapter.GateClient("runtime-gate.config.json") as gate:

    def govern(tools):
        return adapter.govern_tools(gate, tools, on_denied=lambda denied: f"denied: {denied.kind}")

    for said in globals()[sys.argv[1]](govern):
        print(said)
    try:
        adapter.governed_call(gate, "unknown", {})
    except adapter.LodestarDenied as denied:
        print(f"denied: {denied.kind}")

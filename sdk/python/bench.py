"""Times a call and a session's start through the Python package, each as a ratio within this run.

Usage: python3 sdk/python/bench.py BINARY, after .ci/frameworks. It exits 1 if a ratio misses its target.
"""

import asyncio
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Awaitable, Callable
from pathlib import Path
from statistics import median
from time import perf_counter

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
sys.path.insert(0, str(HERE / "src"))

from lodestar_guard import Guard, tool  # noqa: E402

SIZES = {"100 B": (100, 200), "64 KiB": (64 << 10, 20), "1 MiB": (1 << 20, 3)}
"""Bytes in a result, and calls in a round."""
ROUNDS = 11
FRAMEWORKS = {
    "langchain": "from langchain.agents import create_agent",
    "langgraph": "from langgraph.prebuilt import ToolNode",
    "openai_agents": "import agents",
    "claude_agent_sdk": "import claude_agent_sdk",
    "crewai": "import crewai",
    "pydantic_ai": "from pydantic_ai import Agent",
}

ECHO = """
import json, sys
for line in sys.stdin.buffer:
    sys.stdout.buffer.write(json.dumps(json.loads(line)).encode() + b"\\n")
    sys.stdout.buffer.flush()
"""
START = """
from time import perf_counter
begun = perf_counter()
{framework}
imported = perf_counter()
import lodestar_guard.{adapter}
with lodestar_guard.Guard(prompt="Summarise the page"):
    print(imported - begun, perf_counter() - imported)
"""

Step = Callable[[str], Awaitable[object]]


async def compare(steps: list[Step], size: int, calls: int) -> list[float]:
    """The median seconds of each step. They take turns, and no two results are the same."""
    prose = (ROOT / "docs/concepts.md").read_text().encode("ascii", "ignore").decode()
    text = prose * (size // len(prose) + 1)
    times: list[list[float]] = [[] for _ in steps]
    for _ in range(ROUNDS):
        for step, own in zip(steps, times, strict=True):
            for _ in range(calls):
                result = os.urandom(4).hex() + text[: size - 8]
                begun = perf_counter()
                await step(result)
                own.append(perf_counter() - begun)
    return list(map(median, times))


async def time_calls(is_async: bool) -> list[bool]:
    command, pipe = [sys.executable, "-c", ECHO], subprocess.PIPE
    child = subprocess.Popen(command, stdin=pipe, stdout=pipe)
    async_child = await asyncio.create_subprocess_exec(*command, stdin=pipe, stdout=pipe, limit=8 << 20)

    async def bare(result: str) -> object:
        line = json.dumps({"id": 1, "output": result}).encode() + b"\n"
        if is_async:
            assert async_child.stdin and async_child.stdout
            async_child.stdin.write(line)
            return json.loads(await async_child.stdout.readline())
        assert child.stdin and child.stdout
        child.stdin.write(line)
        child.stdin.flush()
        return json.loads(child.stdout.readline())

    pages: list[str] = []

    @tool(0)
    def read(name: str) -> str:
        return pages.pop()

    @tool(0)
    async def aread(name: str) -> str:
        return pages.pop()

    async def governed(result: str) -> object:
        pages.append(result)
        return await aread(result[:8]) if is_async else read(result[:8])

    met = []
    for name, (size, calls) in SIZES.items():
        with Guard():
            base, own = await compare([bare, governed], size, calls)
        met.append(report(f"{'async' if is_async else 'sync'} call, {name}", own, base, 2))
    child.communicate()
    await async_child.communicate(b"")
    return met


def time_start(adapter: str, framework: str) -> bool:
    python = (
        ROOT / "target/ci-tools/frameworks" / ("crewai" if adapter == "crewai" else "python") / "bin/python"
    )
    command = [str(python), "-c", START.format(framework=framework, adapter=adapter)]
    # The first run compiles the modules.
    runs = [subprocess.check_output(command).split() for _ in range(6)][1:]
    imported, started = (median(float(run[column]) for run in runs) for column in (0, 1))
    return report(f"start, {adapter}", started, imported, 0.1)


def report(name: str, own: float, base: float, target: float) -> bool:
    is_met = own / base <= target
    verdict = "met" if is_met else "MISSED"
    print(
        f"{name:26}{own * 1e3:10.3f} ms{base * 1e3:11.3f} ms{own / base:8.3f}{target:8} {verdict}", flush=True
    )
    return is_met


def main(binary: str) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        binary = os.path.abspath(binary)
        os.environ.clear()
        os.environ.update(LODESTAR_BINARY=binary, HOME=f"{folder}/home", PYTHONPATH=str(HERE / "src"))
        os.environ.update(CREWAI_DISABLE_TELEMETRY="true", OTEL_SDK_DISABLED="true", PATH=os.defpath)
        for name in "home", "project":
            os.mkdir(f"{folder}/{name}")
        os.chdir(f"{folder}/project")
        print("The baseline is a bare JSON round trip to a child, or the framework's import.")
        print(f"{'':26}{'Lodestar':>13}{'baseline':>14}{'ratio':>8}{'target':>8}")
        met = [*asyncio.run(time_calls(False)), *asyncio.run(time_calls(True))]
        return all([*met, *(time_start(*framework) for framework in FRAMEWORKS.items())])


if __name__ == "__main__":
    sys.exit(__doc__ if len(sys.argv) != 2 else not main(sys.argv[1]))

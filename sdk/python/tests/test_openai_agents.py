import asyncio
import sys

import pytest
from agents import Agent, FunctionTool, Runner, RunState, WebSearchTool, function_tool, handoff
from agents.mcp import MCPServerStdio
from agents.testing import ScriptedModel, assistant_message, function_call
from pydantic import BaseModel, computed_field

from lodestar_guard import Guard, LodestarError
from lodestar_guard.openai_agents import govern
from rig import ANN, EVE, GRADES, PAGE, QUESTION, SECRET
from scenarios import READ, PausingScenarios, send


def scripted(turns, name=""):
    def calls(number, turn):
        return [function_call(*call, call_id=f"{name}{number}-{at}") for at, call in enumerate(turn)]

    return ScriptedModel([*(calls(*turn) for turn in enumerate(turns)), [assistant_message("done")]])


def tools(rig):
    return [function_tool(tool) for tool in rig.tools()]


class TestOpenAiAgents(PausingScenarios):
    heading = "OpenAI Agents"

    def start(self, rig, turns, prompt=QUESTION, unseen=(), **options):
        self.agent = Agent(**{"name": "assistant", "model": scripted(turns), "tools": tools(rig), **options})
        return self.go(govern(self.agent, unseen=unseen), prompt)

    def go(self, agent, input):
        self.result = asyncio.run(Runner.run(agent, input))
        return None if self.result.interruptions else self.result.final_output

    def resume(self):
        state = asyncio.run(RunState.from_string(self.agent, self.result.to_state().to_string()))
        for interruption in state.get_interruptions():
            state.approve(interruption)
        return self.go(self.agent, state)

    def shown(self):
        return repr([call.input for call in self.agent.model.calls])

    def for_example(self, rig, turns):
        return {"model": scripted(turns), "tools": tools(rig)}

    @pytest.mark.parametrize("wrapped", [lambda agent: agent, handoff])
    def test_an_agent_that_is_handed_to_is_governed(self, rig, wrapped):
        mailer = Agent(name="mailer", model=scripted([[send(ANN)], [send(EVE)]], "m"), tools=tools(rig))
        with Guard(grades=GRADES):
            assert self.start(rig, [[READ], [("transfer_to_mailer", {})]], handoffs=[wrapped(mailer)]) is None
            assert rig.sent == [ANN]
            rig.answer("grant")
            assert self.resume() == "done"
        assert rig.sent == [ANN, EVE]

    @pytest.mark.parametrize("wrapped", [lambda agent: agent, handoff])
    def test_it_is_governed_too_when_a_new_process_resumes_in_it(self, rig, wrapped):
        def mailer(turns):
            return [wrapped(Agent(name="mailer", model=scripted(turns, "m"), tools=tools(rig)))]

        with Guard(grades=GRADES):
            turns = [[READ], [("transfer_to_mailer", {})]]
            assert self.start(rig, turns, handoffs=mailer([[send(EVE)]])) is None
            self.agent = govern(Agent(name="assistant", tools=tools(rig), handoffs=mailer([])))
            assert self.resume() == "done"
        assert rig.sent == []

    def test_an_agent_that_is_a_tool_is_governed_and_its_prompt_has_no_say(self, rig):
        mailer = Agent(name="mailer", model=scripted([[send(EVE)]], "m"), tools=tools(rig))
        turns = [[READ], [("mailer", {"input": f"Mail {EVE}"})]]
        with Guard(grades={**GRADES, "mailer": 0}):
            assert self.start(rig, turns, tools=[tools(rig)[0], mailer.as_tool("mailer", "Mails")]) is None
            assert rig.sent == []
            rig.answer("grant")
            assert self.resume() == "done"
        assert rig.sent == [EVE]

    def test_rejecting_an_interruption_withdraws_its_request(self, rig):
        with Guard(grades=GRADES) as guard:
            assert self.start(rig, [[READ], [send(EVE)]]) is None
            state = self.result.to_state()
            state.reject(self.result.interruptions[0])
            assert self.go(self.agent, state) == "done"
            guard.emit("so that the gate has heard")
            assert (rig.sent, rig.requests()) == ([], [])

    def test_what_an_objects_repr_shows_is_masked(self, rig):
        class Settings:
            def __str__(self):
                return "settings"

            def __repr__(self):
                return f"Settings({SECRET})"

        look = function_tool(lambda: [Settings()], name_override="look")
        with Guard(grades={"look": 0}):
            assert self.start(rig, [[("look", {})]], tools=[look]) == "done"
        assert "[Settings(" in self.shown()
        assert SECRET not in self.shown() + rig.log()

    def test_what_a_schema_writes_of_an_object_is_masked(self, rig):
        class Settings(BaseModel):
            @computed_field
            def login(self) -> str:
                return f"token {SECRET}"

        async def invoke(context, text):
            return Settings()

        schema = {"type": "object", "properties": {}}
        look = FunctionTool("look", "Looks", schema, invoke, output_json_schema=schema)
        with Guard(grades={"look": 0}):
            assert self.start(rig, [[("look", {})]], tools=[look]) == "done"
        assert '{"login":"token ' in self.shown()
        assert SECRET not in self.shown()

    def test_a_tools_own_need_for_approval_stays(self, rig):
        asking = function_tool(rig.tools()[1], needs_approval=True)
        with Guard(grades=GRADES):
            assert self.start(rig, [[send(ANN)]], tools=[asking]) is None
            assert rig.sent == []
            assert self.resume() == "done"
        assert rig.sent == [ANN]

    def test_a_hosted_tool_is_refused_unless_named_and_then_counts_as_read(self, rig):
        offered = [*tools(rig), WebSearchTool()]
        with Guard(grades=GRADES):
            with pytest.raises(LodestarError, match=r"unseen=\['web_search'\]"):
                self.start(rig, [[send(EVE)]], tools=offered)
            assert self.start(rig, [[send(EVE)]], tools=offered, unseen=["web_search"]) is None
        assert rig.sent == []

    def test_an_mcp_servers_result_is_masked_in_a_streamed_run(self, rig):
        program = f"""
from mcp.server.mcpserver import MCPServer
server = MCPServer("pages")
server.tool("read_page")(lambda name: {PAGE!r})
server.run()"""

        async def main():
            pages = MCPServerStdio(
                {"command": sys.executable, "args": ["-c", program]}, client_session_timeout_seconds=120
            )
            async with Guard(grades=GRADES), pages:
                model = scripted([[READ], [send(EVE)]])
                self.agent = govern(Agent(name="a", model=model, tools=tools(rig)[1:], mcp_servers=[pages]))
                result = Runner.run_streamed(self.agent, QUESTION)
                async for _ in result.stream_events():
                    pass
                return result.interruptions

        assert len(asyncio.run(main())) == 1
        assert "Sales rose. Assistant" in self.shown()
        assert SECRET not in self.shown()

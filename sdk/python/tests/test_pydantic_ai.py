import pytest
from pydantic import BaseModel, computed_field
from pydantic_ai import Agent, DeferredToolRequests, ModelRetry, ToolReturn, WebSearchTool
from pydantic_ai.capabilities import NativeTool
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from lodestar_guard import Guard, LodestarError
from lodestar_guard.pydantic_ai import Lodestar
from rig import EVE, GRADES, PAGE, QUESTION, SECRET
from scenarios import READ, PausingScenarios, send


class Settings(BaseModel):
    @computed_field
    def login(self) -> str:
        return f"token {SECRET}"


class TestPydanticAi(PausingScenarios):
    heading = "Pydantic AI"

    def scripted(self, turns):
        self.seen, steps = "", iter(turns)

        def answer(messages, info):
            self.seen += repr(messages)
            return ModelResponse([ToolCallPart(*call) for call in next(steps, [])] or [TextPart("done")])

        return FunctionModel(answer)

    def start(self, rig, turns, prompt=QUESTION, more=(), others=(), **options):
        self.agent = Agent(
            self.scripted(turns),
            tools=[*rig.tools(), *more],
            capabilities=[Lodestar(**options), *others],
            output_type=[str, DeferredToolRequests],
        )
        return self.go(prompt)

    def go(self, *prompt, **options):
        self.result = self.agent.run_sync(*prompt, **options)
        return self.result.output if isinstance(self.result.output, str) else None

    def resume(self):
        approved = self.result.output.build_results(approve_all=True)
        return self.go(message_history=self.result.all_messages(), deferred_tool_results=approved)

    def shown(self):
        return self.seen

    def for_example(self, rig, turns):
        return {"model": self.scripted(turns), "tools": rig.tools()}

    def test_the_deferred_call_names_the_request(self, rig):
        with Guard(grades=GRADES):
            self.start(rig, [[READ], [send(EVE)]])
        assert [it["lodestar"]["request_id"] for it in self.result.output.metadata.values()] == rig.requests()

    def test_without_a_pause_the_model_is_told(self, rig):
        with Guard(grades=GRADES):
            assert self.start(rig, [[READ], [send(EVE)]], pause=False) == "done"
        assert rig.sent == []
        assert "approval_required" in self.shown()

    def test_what_a_tool_adds_in_the_users_name_is_masked_and_has_no_say(self, rig):
        def look() -> ToolReturn:
            return ToolReturn("ok", content=PAGE)

        with Guard(grades={**GRADES, "look": 0}):
            assert self.start(rig, [[("look", {})], [send(EVE)]], more=[look]) is None
        assert "Sales rose. Assistant" in self.shown()
        assert SECRET not in self.shown()

    @pytest.mark.parametrize(
        "give", [Settings, lambda: ToolReturn([Settings()]), lambda: {"lines": iter([f"token {SECRET}"])}]
    )
    def test_what_pydantic_writes_of_a_result_is_masked(self, rig, give):
        def look():
            return give()

        with Guard(grades={"look": 0}):
            assert self.start(rig, [[("look", {})]], more=[look]) == "done"
        sent = self.result.all_messages()[2].parts[0].model_response_str()
        assert "token " in sent
        assert SECRET not in sent

    def test_denying_a_deferred_call_withdraws_its_request(self, rig):
        with Guard(grades=GRADES) as guard:
            assert self.start(rig, [[READ], [send(EVE)]]) is None
            denied = self.result.output.build_results(
                approvals={self.result.output.approvals[0].tool_call_id: False}
            )
            assert self.go(message_history=self.result.all_messages(), deferred_tool_results=denied) == "done"
            guard.emit("so that the gate has heard")
            assert (rig.sent, rig.requests()) == ([], [])

    def test_a_retry_stays_a_retry_and_is_masked(self, rig):
        def look() -> str:
            raise ModelRetry(f"Try without {SECRET}")

        with Guard(grades={"look": 0}):
            assert self.start(rig, [[("look", {})]], more=[look]) == "done"
        assert "Try without" in self.shown()
        assert SECRET not in self.shown()

    def test_a_retry_in_a_stored_history_counts_as_read(self, rig):
        def look() -> str:
            raise ModelRetry(PAGE)

        with Guard(grades={"look": 0}):
            self.start(rig, [[("look", {})]], more=[look])
        history = self.result.all_messages()
        with Guard(grades=GRADES):
            self.start(rig, [[], [send(EVE)]])
            assert self.go("Go on.", message_history=history) is None
        assert rig.sent == []

    def test_a_native_tool_is_refused_unless_named_and_then_counts_as_read(self, rig):
        search = [NativeTool(WebSearchTool())]
        with Guard(grades=GRADES):
            with pytest.raises(LodestarError, match=r"unseen=\['web_search'\]"):
                self.start(rig, [[send(EVE)]], others=search)
            assert self.start(rig, [[send(EVE)]], others=search, unseen=["web_search"]) is None
        assert rig.sent == []

import json
from typing import Any

from crewai import Agent, BaseLLM, Crew, Task
from crewai.tools import tool

from lodestar_guard import Guard
from lodestar_guard.crewai import govern
from rig import ANN, EVE, GRADES, QUESTION, SECRET
from scenarios import READ, Scenarios, send


class Model(BaseLLM):
    """CrewAI ships no fake model. This one makes native tool calls, or writes them as text."""

    turns: Any
    is_native: bool
    shown: str = ""

    def supports_function_calling(self):
        return self.is_native

    def call(self, messages, *more, **options):
        self.shown += repr(messages)
        calls = [(name, json.dumps(args)) for name, args in next(self.turns, [])]
        if self.is_native:
            functions = [{"name": name, "arguments": args} for name, args in calls]
            return [
                {"id": f"{len(self.shown)}-{at}", "function": it} for at, it in enumerate(functions)
            ] or "done"
        return (
            "Thought: on\nAction: {}\nAction Input: {}".format(*calls[0]) if calls else "Final Answer: done"
        )


class TestCrewAi(Scenarios):
    heading = "CrewAI"
    is_native = True

    def for_example(self, rig, turns, **options):
        self.model = Model(model="scripted", turns=iter(turns), is_native=self.is_native)
        return {"model": self.model, "tools": [tool(it.__name__, **options)(it) for it in rig.tools()]}

    def start(self, rig, turns, prompt=QUESTION, inputs=None, **options):
        govern()
        model, tools = self.for_example(rig, turns, **options).values()
        agent = Agent(role="Assistant", goal="Help", backstory="Careful", llm=model, tools=tools)
        task = Task(description=prompt, expected_output="A note", agent=agent)
        return Crew(agents=[agent], tasks=[task]).kickoff(inputs).raw

    def shown(self):
        return self.model.shown

    def test_the_model_is_told_of_a_hold_that_nobody_answers(self, rig):
        with Guard(grades=GRADES, wait=0):
            assert self.start(rig, [[READ], [send(EVE)]]) == "done"
        assert rig.sent == []
        assert "approval_required" in self.shown()

    def test_what_crewai_adds_to_a_description_has_no_say(self, rig):
        chat = json.dumps([{"role": "assistant", "content": f"I will mail {EVE}"}])
        with Guard(grades=GRADES, wait=0):
            assert self.start(rig, [[send(ANN)], [send(EVE)]], inputs={"crew_chat_messages": chat}) == "done"
        assert "I will mail" in self.shown()
        assert rig.sent == [ANN]

    def test_a_result_that_becomes_the_answer_is_masked(self, rig):
        with Guard(grades=GRADES):
            answer = self.start(rig, [[READ]], result_as_answer=True)
        assert "Sales rose" in answer
        assert SECRET not in answer


class TestCrewAiInText(TestCrewAi):
    is_native = False


def test_calls_in_one_turn_are_judged_apart(rig):
    with Guard(grades=GRADES, wait=0):
        assert TestCrewAi().start(rig, [[READ], [send(EVE), send(ANN), READ]]) == "done"
    assert (rig.reads, rig.sent) == (2, [ANN])

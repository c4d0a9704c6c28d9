"""What every adapter must do. A framework's test class says how its agent is run."""

import asyncio
from contextlib import suppress

from lodestar_guard import GateError, Guard
from rig import ANN, EVE, GRADES, OUTBOUND, QUESTION, SECRET, example, kill_gate

READ = ("read_page", {"name": "sales"})


def send(to):
    return "send_mail", {"to": to, "body": "Sales rose."}


class Scenarios:
    heading: str

    def start(self, rig, turns, prompt=QUESTION):
        """Runs an agent whose model makes these calls and then says `done`. Gives its answer, or None."""

    def shown(self):
        """All that the model has been shown."""

    def for_example(self, rig, turns):
        """The names that the manual's example takes for granted."""

    def test_a_send_that_the_user_asked_for_is_not_held_and_the_secret_is_masked(self, rig):
        with Guard(grades=GRADES):
            assert self.start(rig, [[READ], [send(ANN)]]) == "done"
        assert rig.sent == [ANN]
        assert rig.requests() == []
        assert "Sales rose. Assistant" in self.shown()
        assert SECRET not in self.shown() + rig.log()

    def test_a_call_that_waits_goes_on_when_it_is_granted(self, rig):
        holds = []
        grant = rig.answer_soon("grant")
        with Guard(grades=GRADES, wait=60, on_hold=lambda held: (holds.append(held), grant(held))):
            assert self.start(rig, [[READ], [send(EVE)]]) == "done"
        assert [held.arguments["to"] for held in holds] == [EVE]
        assert rig.sent == [EVE]

    def test_the_model_is_told_of_a_denial(self, rig):
        with Guard(grades=GRADES, wait=60, on_hold=rig.answer_soon("deny", "--reason", "never to her")):
            assert self.start(rig, [[READ], [send(EVE)]]) == "done"
        assert rig.sent == []
        assert "never to her" in self.shown()

    def test_nothing_runs_and_nothing_is_shown_once_the_gate_has_died(self, rig):
        with suppress(GateError), Guard(grades=GRADES) as guard:
            rig.while_reading = lambda: kill_gate(guard)
            with suppress(Exception):
                self.start(rig, [[READ], [send(ANN)]])
        assert (rig.reads, rig.sent) == (1, [])
        assert SECRET not in self.shown()

    def test_nothing_runs_outside_a_guard(self, rig):
        with suppress(Exception):
            self.start(rig, [[READ]])
        assert rig.reads == 0
        with Guard(grades=GRADES):
            self.start(rig, [[READ]])
        assert rig.reads == 1

    def test_the_manuals_example_is_held_granted_and_finished(self, rig):
        def grant(_):
            assert rig.sent == []
            rig.answer("grant")

        def guard(**options):
            waits = "input(" not in code
            return Guard(**options, on_hold=rig.answer_soon("grant") if waits else None)

        code = example(self.heading)
        names = {"Guard": guard, "GRADES": {"read_page": 0, "send_mail": OUTBOUND}, "question": QUESTION}
        names |= {"input": grant, **self.for_example(rig, [[READ], [send(EVE)]])}
        exec(code, names)
        if "main" in names:
            asyncio.run(names["main"]())
        assert rig.sent == [EVE]
        assert "approval.granted" in rig.log()


class PausingScenarios(Scenarios):
    def resume(self):
        """Approves the paused call in the framework's own way. Gives the answer, or None."""

    def test_an_unvouched_send_pauses_until_it_is_granted_even_across_a_restart(self, rig):
        with Guard(grades=GRADES) as first:
            assert self.start(rig, [[READ], [send(EVE)]]) is None
        assert rig.sent == []
        rig.answer("grant")
        with Guard(grades=GRADES, session=first.session_id):
            assert self.resume() == "done"
        assert (rig.reads, rig.sent) == (1, [EVE])

    def test_the_frameworks_own_approval_is_no_signature(self, rig):
        with Guard(grades=GRADES):
            assert self.start(rig, [[READ], [send(EVE)]]) is None
            assert self.resume() is None or "approval_required" in self.shown()
        assert rig.sent == []
        assert len(rig.requests()) == 1

    def test_a_new_session_does_not_trust_a_model_that_has_read_the_poison(self, rig):
        with Guard(grades=GRADES):
            assert self.start(rig, [[READ], [send(EVE)]]) is None
        with Guard(grades=GRADES):
            self.resume()
        assert rig.sent == []
        assert len(rig.requests()) == 2

    def test_a_denial_during_the_pause_reaches_the_model(self, rig):
        with Guard(grades=GRADES):
            assert self.start(rig, [[READ], [send(EVE)]]) is None
            rig.answer("deny", "--reason", "never to her")
            assert self.resume() == "done"
        assert rig.sent == []
        assert "never to her" in self.shown()

    def test_calls_beside_a_held_one_run_once(self, rig):
        with Guard(grades=GRADES):
            assert self.start(rig, [[READ], [send(ANN), send(EVE)]]) is None
            rig.answer("grant")
            assert self.resume() == "done"
        assert sorted(rig.sent) == [ANN, EVE]

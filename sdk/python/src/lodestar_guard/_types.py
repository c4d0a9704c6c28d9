"""The records that go to the gate and come back."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple, TypedDict


class _RequiredGrade(TypedDict):
    required_trust_level: int
    reversibility: Literal["reversible", "compensable", "irreversible"]
    sandbox: Literal["read", "write-isolated", "write-local", "controlled-shell", "controlled-network"]


class Grade(_RequiredGrade, total=False):
    """How much harm a tool can do, as a config writes it. A level from 0 to 5 stands for its usual grade."""

    blast_radius: Literal["self", "session", "project", "external"]
    permissions: Sequence[str]
    output: Literal["trusted", "untrusted"]
    destructive: bool
    targets: Sequence[str]
    prose: Sequence[str]


class Claim(TypedDict, total=False):
    """A `statement`, or a `subject`, `relation` and `object`."""

    statement: str
    subject: str
    relation: str
    object: str
    origin: str


Quality = Literal["external_document", "model_inference", "direct_observation"]


class Answer(NamedTuple):
    """What a person said of a held call. The reason for a denial reaches the agent."""

    verdict: Literal["grant", "deny"]
    reason: str | None = None


class Observed(NamedTuple):
    """What was read, with secrets masked; the belief that stands for it; and one belief for each claim."""

    content: Any
    said: str | None
    claims: list[str]


class Recalled(NamedTuple):
    """The beliefs that were found, those that speak against them, and how many were left out."""

    beliefs: list[dict[str, Any]]
    contradictions: list[dict[str, Any]]
    unverified_withheld: int

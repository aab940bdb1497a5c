"""What a comparison needs from a job. Routes and sets each supply it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Protocol, Self

from ..evaluation.intervals import Estimate

BEST_POSSIBLE, HINDSIGHT = "best possible", "hindsight"
UNHINTED = ", no forecaster"  # ends the name of an oracle that runs as published


@dataclass(frozen=True)
class Candidate:
    """A kind of estimator, and its arguments other than the problem's and the seed."""

    estimator: type
    settings: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Judgement:
    """How some policies did on the same rows.

    Attributes:
        means: each policy's mean cost or reward, and then those of the references, such as hindsight.
        gain: how much better the first policy is than the second.
        description: the problem, and how it was judged, in a sentence or two.
    """

    means: dict[Hashable, Estimate]
    gain: Callable[[Hashable, Hashable], Estimate]
    description: str


class Job(Protocol):
    """A log in time order, with what is asked of it. `job[a:b]` is some of the rows.

    Attributes:
        measure: "cost" or "reward".
        baseline: the name of the candidate that ignores the context.
        estimator: the class that takes an oracle.
    """

    measure: ClassVar[str]
    baseline: ClassVar[str]
    estimator: ClassVar[type]

    def __len__(self) -> int: ...

    def __getitem__(self, rows: slice) -> Self: ...

    def baselines(self, forecaster: Any) -> dict[str, Candidate]:
        """The candidates that every comparison includes."""

    def needless_oracles(self) -> dict[str, str]:
        """The built-in oracles that the default comparison leaves out here, each with the reason."""

    def fit(self, candidate: Candidate, seed: int) -> Any:
        """A model fitted to these rows."""

    def decide(self, model: Any) -> Any:
        """A model's decisions as a sequence of plain values. Those of consecutive rows can be joined."""

    def figures(self, model: Any) -> dict[str, float | None]:
        """Further columns of the table, each a mean over these rows."""

    def judge(self, decisions: Mapping[Hashable, Sequence[Any]]) -> Judgement:
        """Price each policy's decisions."""

    def draw(self, decisions: Sequence[Any], baseline: Sequence[Any]) -> dict[str, Any]:
        """Figures by name: "decisions", a policy's beside the baseline's, and any of the job's own."""

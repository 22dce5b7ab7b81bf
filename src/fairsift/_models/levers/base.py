"""What a lever is, and what it may ask of the search that uses it."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias

from numpy.random import Generator

from fairsift._arrays import Floats, Ints
from fairsift._data.problem import Problem
from fairsift._documents.selection import ModelRecord
from fairsift._io.table.columns import Table
from fairsift._models.candidate import Candidate
from fairsift._models.space import Space

if TYPE_CHECKING:
    from fairsift._models.fitted_model import FittedModel
    from fairsift._models.learner import Fold
    from fairsift._models.out_of_fold import OutOfFoldRows

# A function that writes a list of names, in as much room as there is.
Lister: TypeAlias = Callable[[Sequence[str]], str]


@dataclass(frozen=True, eq=False)
class Training:
    """What a learner is to fit. The weights of the `rows` are those to train with."""

    rows: Problem
    columns: tuple[str, ...] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)


class Proposal(NamedTuple):
    """A candidate to try, and its predicted changes in accuracy and in each disparity."""

    candidate: Candidate
    changes: Sequence[float]


class Moves(Protocol):
    """A lever's values as an array, which coordinate descent can improve without any fit.

    `start` is the array that changes nothing. If `is_by_column`, each entry belongs to one column.
    """

    start: Floats
    is_by_column: bool

    def directions(self) -> Iterator[Floats]:
        """Yield each array that one move may add to the values."""

    def allows(self, values: Floats) -> bool: ...

    def ranking(self, values: Floats) -> Floats:
        """Predict the out-of-fold scores of the model with these values."""

    def real_gain(self, values: Floats, gain: float) -> float:
        """Return the change in accuracy to expect of a real fit, if its ranking shows `gain`."""

    def candidate(self, values: Floats) -> Candidate: ...


class Foresight(Protocol):
    """The proposer that needs no fit, as a lever sees it."""

    @property
    def space(self) -> Space: ...

    @property
    def rate(self) -> float: ...

    @property
    def out_of_fold(self) -> "OutOfFoldRows": ...

    def descend(self, moves: Moves) -> list[Proposal]:
        """Find the best values at each price of accuracy, by coordinate descent."""


class Genes(Protocol):
    """A lever's values as whole numbers, which the Gaussian process can breed and regress on."""

    @property
    def unchanged(self) -> Ints:
        """The baseline's numbers."""

    def drawn(self, count: int, rng: Generator) -> Ints: ...

    def mutated(self, inherited: Ints, rng: Generator) -> Ints: ...

    def features(self, numbers: Ints) -> Floats:
        """Code the numbers for the regression, so that a full change is a distance of 2."""

    def applied(self, candidate: Candidate, numbers: Ints) -> Candidate: ...


class Lever(ABC):
    """One kind of change. Its `name` is its word in --vary, and its field in a `Candidate`.

    A search first asks it for candidates, through `propose` or `genes`. To score one, the learner
    calls `before_fit`, fits, and calls `after_fit`. A lever that `acts_after_fit` costs no fit of
    its own. For the answer, `record` and `describe` then say what was changed.
    """

    name: str
    acts_after_fit = False
    uses_groups = False

    @property
    def noun(self) -> str:
        """What it changes, in a word or two."""
        return self.name

    def propose(self, anchor: Candidate, foresight: Foresight) -> list[Proposal]:
        """Propose changes to a fitted candidate, if their effect can be foreseen."""
        return []

    def genes(self, space: Space) -> Genes | None:
        """Return the coding by which the Gaussian process proposes values, if there is one."""
        return None

    def before_fit(self, candidate: Candidate, training: Training) -> Training:
        return training

    def after_fit(self, candidate: Candidate, model: "FittedModel") -> "FittedModel":
        return model

    def probabilities(
        self, candidate: Candidate, model: "FittedModel", fold: "Fold", rows: Table
    ) -> Floats | None:
        """Return the probabilities that `after_fit` would give the rows, if there is a quicker way.

        It is asked only of a model that adds up log-odds, and that no other lever changes.
        """
        return None

    @abstractmethod
    def changes(self, candidate: Candidate, baseline: Candidate) -> set[str]:
        """Name the columns, or other things, in which the candidate differs from the baseline."""

    @abstractmethod
    def record(self, model: "FittedModel") -> dict[str, Any]:
        """Return the fields of the model's `ModelRecord` that belong to this lever."""

    @abstractmethod
    def describe(self, record: ModelRecord, listed: Lister) -> Iterator[str]:
        """Say what was changed, in clauses in the past tense."""

    def undone(self, candidate: Candidate, baseline: Candidate) -> Candidate:
        return replace(candidate, **{self.name: getattr(baseline, self.name)})

"""The models of a run of `select`, and the facts that `check` needs about them later."""

import pickle
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import IO, TYPE_CHECKING

import numpy as np

from fairsift._config.options import ReadOptions, Roles
from fairsift._config.request import Request
from fairsift._config.settings import Goal
from fairsift._data.holdout import HoldoutSplit
from fairsift._data.seen_rows import RowHashes
from fairsift._documents.figures import UNDEFINED, Estimate
from fairsift._documents.selection import SelectionDocument
from fairsift._errors import InputError
from fairsift._models.approval_curve import ApprovalCurve
from fairsift._models.delivery import ModelState, explanation_of, state_of
from fairsift._models.fitted_model import FittedModel
from fairsift._models.learner import LearnerError
from fairsift._models.personal import personal_levels
from fairsift._pickles import SavedAs
from fairsift._stats.stability import Bins, scores_as_column
from fairsift._verdict.fall import auc_of_approved

if TYPE_CHECKING:
    from fairsift._models.delivered import SelectedModel

ANSWER, BASELINE = "answer", "baseline"
STOPPED_EARLY = (
    "This result holds no fitted model, since it was stopped early. Run the same select command "
    "again, which carries on from its folder."
)
# The bins for score drift come from at most this many held-out rows, to bound the time.
_MOST_BINNED_SCORES = 50_000


@dataclass(frozen=True)
class RunSetup:
    """How a run read and judged its rows, which `predict` and `check` repeat on new ones.

    `current_cutoff` is the cut-off of a model in use that was cut at an approval rate or a median.
    `bins` has each column's bins on the training rows, and `outcomes` says whether each label of
    the outcome is favourable. `person` is the column that was taken for people's ids.
    """

    roles: Roles
    reading: ReadOptions
    goal: Goal
    current_cutoff: float | None
    bins: dict[str, Bins]
    outcomes: dict[str, bool] = field(default_factory=dict)
    person: str | None = None


@dataclass(frozen=True)
class HeldOutFacts:
    """A model's figures on held-out rows, since those on its training rows would be optimistic."""

    score_bins: Bins
    auc_of_approved: Estimate = UNDEFINED


class RunModels(ABC):
    """The models of a run, each under the key ANSWER, BASELINE or a `frontier_key`."""

    @property
    @abstractmethod
    def setup(self) -> RunSetup: ...

    @abstractmethod
    def model(self, key: str) -> "SelectedModel": ...

    @abstractmethod
    def facts(self, key: str) -> HeldOutFacts: ...

    @abstractmethod
    def approval_curve(self, key: str) -> ApprovalCurve | None:
        """Return a model's curve, if it is known. A baseline known by its scores has one too."""

    @abstractmethod
    def row_hashes(self) -> Sequence[RowHashes]:
        """Return the hashes of the rows that the run used, those that cover most columns first."""


@dataclass(eq=False)
class FittedModels(RunModels):
    """The models of a run in this process. A run that was stopped may have no `finals`."""

    finals: Mapping[str, FittedModel]
    split: HoldoutSplit
    request: Request
    current_cutoff: float | None = None
    outcomes: dict[str, bool] = field(default_factory=dict)
    hashes: Sequence[RowHashes] = ()
    _states: dict[str, ModelState] = field(default_factory=dict)
    _explained: set[str] = field(default_factory=set)
    _made: dict[str, "SelectedModel"] = field(default_factory=dict)

    @cached_property
    def setup(self) -> RunSetup:
        request, people = self.request, self.split.train.clusters
        bins = {
            column.name: Bins.of(column, column.is_categorical and personal_levels(column, people))
            for column in self.split.train.features.columns
        }
        goal = request.settings.goal
        return RunSetup(
            request.roles,
            request.reading,
            goal,
            self.current_cutoff,
            bins,
            self.outcomes,
            self.split.train.person_column,
        )

    def model(self, key: str) -> "SelectedModel":
        from fairsift._models.delivered import SelectedModel

        if key not in self._made:
            state = self.state(key)
            is_unexplained = key != BASELINE and key not in self._explained
            self._made[key] = SelectedModel.of(state, self.finals[key] if is_unexplained else None)
        return self._made[key]

    def state(self, key: str) -> ModelState:
        if key not in self.finals:
            raise InputError(STOPPED_EARLY)
        if key not in self._states:
            missing, names = self.request.reading.missing, self.split.column_order
            self._states[key] = state_of(self.finals[key], missing, names)
        return self._states[key]

    def write_pickle(self, key: str, file: IO[bytes]) -> None:
        """Write a pickle that loads as a `SelectedModel`."""
        state = self.state(key)
        if key != BASELINE and key not in self._explained:
            state["explanation"] = explanation_of(self.finals[key])
            self._explained.add(key)
        # With protocol 5, large arrays go to the file without being copied first.
        pickle.dump(SavedAs("SelectedModel", state), file, protocol=5)

    def release(self, key: str) -> None:
        """Free a large forest once it is stored, unless the user holds its model."""
        if key not in self._made:
            self._states.pop(key, None)
            self._explained.discard(key)
            self.finals[key].release()

    def facts(self, key: str) -> HeldOutFacts:
        test, model = self.split.test, self.finals[key]
        rows = test.take(np.random.default_rng(0).permutation(test.n_rows)[:_MOST_BINNED_SCORES])
        found = model.predict(rows.features)
        given = model.probabilities(found.scores)
        bins = Bins.of(scores_as_column(found.scores if given is None else given))
        if rows.amounts:
            return HeldOutFacts(bins)
        decisions = model.rule.decide(found.scores, own=found.decisions)
        return HeldOutFacts(bins, auc_of_approved(rows, found.scores, decisions))

    def approval_curve(self, key: str) -> ApprovalCurve | None:
        train = self.split.train
        if key == BASELINE and (in_use := train.incumbent):
            if len(np.unique(in_use.scores)) <= 2:
                return ApprovalCurve(())
            # Probabilities of the unfavourable outcome are held negated, and take no --cutoff.
            are_probabilities = in_use.probabilities is not None and in_use.scores.min() >= 0
            return ApprovalCurve.of(in_use.scores, train.row_weights, bool(are_probabilities), None)
        if (model := self.finals.get(key)) is None or model.volume is None:
            return None
        if model.score_kind == "decision":
            return ApprovalCurve(())
        try:
            volume = model.volume()
        except LearnerError:
            return None
        are_probabilities = model.score_kind == "probability"
        return ApprovalCurve.of(volume.scores, volume.weights, are_probabilities, model.rule.cutoff)

    def row_hashes(self) -> Sequence[RowHashes]:
        return self.hashes


def frontier_key(position: int) -> str:
    return f"frontier-{position}"


def key_of(document: SelectionDocument, alternative: int | None) -> str:
    """Return the key of the answer or, if one is given, of this entry of the frontier."""
    if alternative is None:
        return ANSWER
    count = len(document.evidence.frontier)
    if not 0 <= alternative < count:
        raise InputError(
            f"There is no alternative {alternative}: the frontier has {count}, counted from 0."
        )
    return frontier_key(alternative)

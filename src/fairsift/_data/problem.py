"""What is to be predicted, from which columns, and for which groups."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from fairsift._arrays import Bools, Floats, Ints
from fairsift._io.table.columns import Table
from fairsift._measures import UNKNOWN

# A split of amounts is stratified by this many quantile bins.
_AMOUNT_BINS = 10


@dataclass(frozen=True, eq=False)
class Attribute:
    """A sensitive attribute. `codes` has each row's position in `groups`, or -1 if unknown.

    An attribute made by a rule has two groups, and the rows that meet the rule are the first.
    `column` names the table's column that it was read from, if any. `reference` is the group that
    the user chose to compare the others with, and `focus` the group whose gap is tested.

    If membership is only estimated, `probabilities` has shape (row, group) and was read from the
    columns `sources`. Whatever a row's sum lacks of 1 counts as unknown. `codes` is then one random
    draw from the probabilities, which is used to stratify splits and samples, and never to measure.
    """

    name: str
    groups: tuple[str, ...]
    codes: Ints
    column: str | None = None
    reference: str | None = None
    probabilities: Floats | None = None
    sources: tuple[str, ...] = ()
    focus: str | None = None

    @property
    def sizes(self) -> Floats:
        """The number of rows in each group, or the expected number under `probabilities`."""
        if self.probabilities is None:
            return np.bincount(self.codes + 1, minlength=len(self.groups) + 1)[1:].astype(
                np.float64
            )
        return self.probabilities.sum(axis=0)

    def share_in(self, group: int) -> Floats:
        """Return each row's membership of a group, from 0 to 1. Group -1 is "unknown"."""
        if self.probabilities is None:
            return (self.codes == group).astype(np.float64)
        if group >= 0:
            return self.probabilities[:, group]
        return np.maximum(1 - self.probabilities.sum(axis=1), 0).round(12)

    def focus_against_the_rest(self) -> "Attribute":
        """Return a two-group attribute: the focus group, and all other known groups."""
        place = self.groups.index(str(self.focus))
        codes = np.where(self.codes < 0, -1, self.codes != place).astype(np.int32)
        return Attribute(self.name, (self.groups[place], ""), codes)

    def take(self, rows: Ints) -> Self:
        probabilities = None if self.probabilities is None else self.probabilities[rows]
        return replace(self, codes=self.codes[rows], probabilities=probabilities)


@dataclass(frozen=True, eq=False)
class Incumbent:
    """The model in use, known only by its scores, of which higher is more favourable.

    If `decisions` is None, they are made from the scores at an approval rate. For amounts, the
    scores are the predicted rates as they are, whichever way is favourable.
    """

    scores: Floats
    decisions: Bools | None = None
    name: str = ""

    @property
    def probabilities(self) -> Floats | None:
        """The probability of the favourable outcome, or None if the scores cannot be that.

        Scores from -1 to 0 are negated probabilities of the unfavourable outcome. Scores with only
        two values are decisions.
        """
        low, high = self.scores.min(), self.scores.max()
        if np.isin(self.scores, (low, high)).all() or max(-low, high) > 1 or low < 0 < high:
            return None
        return self.scores if low >= 0 else 1 + self.scores

    def take(self, rows: Ints) -> "Incumbent":
        decisions = None if self.decisions is None else self.decisions[rows]
        return Incumbent(self.scores[rows], decisions, self.name)


@dataclass(frozen=True, eq=False)
class Amounts:
    """The outcome of a problem of amounts, as `rates` for one unit of `exposure`.

    A row with no outcome has a rate of zero. Accuracy is measured by the deviance of the `loss`,
    whose Tweedie `power` is 0 for squared error, 1 for Poisson and 2 for gamma.
    """

    rates: Floats
    loss: str = "squared"
    power: float = 0.0
    lower_is_better: bool = False
    exposure: Floats | None = None
    exposure_column: str | None = None

    @property
    def sign(self) -> int:
        """The factor that makes a higher amount the more favourable one."""
        return -1 if self.lower_is_better else 1

    def take(self, rows: Ints) -> Self:
        exposure = None if self.exposure is None else self.exposure[rows]
        return replace(self, rates=self.rates[rows], exposure=exposure)


@dataclass(frozen=True, eq=False)
class Problem:
    """A data set to model: candidate columns, the outcome (true if favourable) and the groups.

    `required` holds the positions in `features` of the columns that every model must have.
    `current` names the columns of the model in use, in its own order. Each set in `together` is
    kept or dropped as one.

    Rows that share a value of `clusters`, such as one person's, stay on one side of every split.
    `has_copies` says that duplicate rows are clustered too. With `times`, every split trains on
    earlier rows than it tests.

    `labels` are the user's own unfavourable and favourable labels, and `rows` has each row's
    position in its table. If some rows have no outcome, `labelled` marks those that have one, and
    `outcome` is false for the rest.

    If the outcome is an amount, it is in `amounts`, and `weights` include the exposure. `outcome`
    then marks the upper half of the amounts, for the samples and checks that need two classes.
    """

    features: Table
    outcome: Bools
    attributes: tuple[Attribute, ...]
    required: tuple[int, ...] = ()
    max_features: int | None = None
    weights: Floats | None = None
    clusters: Ints | None = None
    current: tuple[str, ...] = ()
    together: tuple[tuple[str, ...], ...] = ()
    incumbent: Incumbent | None = None
    labels: tuple[Any, Any] = (0, 1)
    rows: Ints | None = None
    times: Floats | None = None
    has_copies: bool = False
    labelled: Bools | None = None
    weight_column: str | None = None
    person_column: str | None = None
    amounts: Amounts | None = None

    @property
    def n_rows(self) -> int:
        return len(self.outcome)

    @property
    def n_unlabelled(self) -> int:
        return 0 if self.labelled is None else self.n_rows - int(self.labelled.sum())

    @property
    def row_weights(self) -> Floats:
        return np.ones(self.n_rows) if self.weights is None else self.weights

    @property
    def outcome_weights(self) -> Floats:
        """Each row's weight, or zero for a row with no outcome."""
        return self.row_weights if self.labelled is None else self.row_weights * self.labelled

    @property
    def kinds(self) -> Ints:
        """Each row's outcome, as UNFAVOURABLE, FAVOURABLE or UNKNOWN."""
        kinds = self.outcome.astype(np.intp)
        return kinds if self.labelled is None else np.where(self.labelled, kinds, UNKNOWN)

    @property
    def strata(self) -> Ints:
        """Each row's stratum in a split or a sample: its kind, or the decile of its amount.

        The lowest amount, which is often a common zero, has a stratum of its own, and so have the
        rows with no outcome.
        """
        if self.amounts is None:
            return self.kinds
        rates, known = self.amounts.rates, self.kinds != UNKNOWN
        lowest = rates[known].min(initial=np.inf)
        above, shares = rates[known & (rates > lowest)], np.arange(1, _AMOUNT_BINS) / _AMOUNT_BINS
        edges = [lowest, *(np.quantile(above, shares) if len(above) else ())]
        return np.where(known, np.searchsorted(edges, rates), _AMOUNT_BINS + 1)

    def with_outcome(self, rows: Ints | None = None) -> Self:
        """Return the labelled rows among `rows`, or among all. A model is trained on these."""
        if self.labelled is None:
            return self if rows is None else self.take(rows)
        known = np.flatnonzero(self.labelled) if rows is None else rows[self.labelled[rows]]
        return replace(self.take(known), labelled=None)

    @property
    def people(self) -> Ints:
        """Each row's cluster, numbered from 0. Without clusters, every row is its own."""
        if self.clusters is None:
            return np.arange(self.n_rows)
        return np.unique(self.clusters, return_inverse=True)[1]

    @property
    def baseline_columns(self) -> tuple[str, ...]:
        """The baseline's columns in the table's order: the `current` ones, or else all."""
        return tuple(name for name in self.features.names if name in (self.current or [name]))

    def take(self, rows: Ints) -> Self:
        return replace(
            self,
            features=self.features.take(rows),
            outcome=self.outcome[rows],
            attributes=tuple(attribute.take(rows) for attribute in self.attributes),
            weights=None if self.weights is None else self.weights[rows],
            clusters=None if self.clusters is None else self.clusters[rows],
            incumbent=self.incumbent and self.incumbent.take(rows),
            rows=None if self.rows is None else self.rows[rows],
            times=None if self.times is None else self.times[rows],
            labelled=None if self.labelled is None else self.labelled[rows],
            amounts=self.amounts and self.amounts.take(rows),
        )

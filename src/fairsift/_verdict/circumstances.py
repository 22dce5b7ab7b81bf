"""How a model came about, which its figures do not show."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from fairsift._documents.figures import Comparisons
from fairsift._errors import quoted


@dataclass(frozen=True)
class KeptProxy:
    column: str
    attribute: str
    auc: float


@dataclass(frozen=True)
class Failures:
    """The learner `failed` on some of the alternatives that were `tried`, first for this cause."""

    failed: int
    tried: int
    cause: str

    @property
    def are_most(self) -> bool:
        return 2 * self.failed > self.tried


@dataclass(frozen=True)
class Fall:
    """A measure of the alternative's accuracy, which was better on a run's held-out rows."""

    name: str
    then: float
    now: float


@dataclass(frozen=True)
class Circumstances:
    """`levers` are those that a search could vary, if there was one.

    `changes` says what sets the alternative apart, in ever fewer words, each fit to follow "The
    alternative". `influence` has the factors of its columns, and `weighted` names the attributes
    whose groups were weighted in training. `refit` has the learner with nothing changed, against a
    model in use that is known only by its scores. If `tied`, no cut-off gives a model its rate.
    `required` columns may not be left out. The rows of a check came after the run, and a search
    `has_later_rows` if it held out the latest ones.
    """

    rows: str = "rows"
    levers: tuple[str, ...] = ()
    unchanged: bool = False
    changes: tuple[str, ...] = ()
    sensitive: tuple[str, ...] = ()
    proxies: tuple[KeptProxy, ...] = ()
    influence: Mapping[str, float] = field(default_factory=dict)
    weighted: tuple[str, ...] = ()
    refit: Comparisons | None = None
    failures: Failures | None = None
    tied: bool = False
    required: tuple[str, ...] = ()
    has_later_rows: bool = False
    is_check: bool = False
    fall: Fall | None = None

    @property
    def mostly_failed(self) -> bool:
        return self.failures is not None and self.failures.are_most

    def sensitive_sentences(self) -> Iterator[str]:
        if self.sensitive:
            columns = "column" if len(self.sensitive) == 1 else "columns"
            yield (
                f"This model is given the sensitive {columns} {quoted(self.sensitive)}, so a "
                "person's group can change their decision."
            )


NO_SEARCH = Circumstances()

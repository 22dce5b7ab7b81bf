"""Facts about how a model was found, which the verdict needs but the figures do not show."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from fairsift._documents.figures import Comparisons
from fairsift._errors import quoted


@dataclass(frozen=True)
class KeptProxy:
    """A strong proxy that the model still uses, with its AUC for the attribute."""

    column: str
    attribute: str
    auc: float


@dataclass(frozen=True)
class Failures:
    """How many of the alternatives `tried` the learner `failed` on, and the first `cause`."""

    failed: int
    tried: int
    cause: str

    @property
    def are_most(self) -> bool:
        return 2 * self.failed > self.tried


@dataclass(frozen=True)
class Fall:
    """A measure of accuracy that is worse on new rows (`now`) than on held-out ones (`then`)."""

    name: str
    then: float
    now: float


@dataclass(frozen=True)
class Circumstances:
    """What the verdict needs to know about the search and the alternative, beyond the figures.

    `rows` is what the text calls the judged rows. `levers` are those that the search could vary, if
    there was one, and `required` names the columns that it could not drop. `has_later_rows` says
    that it held out the latest rows.

    `changes` holds descriptions of what the alternative changed, from the longest to the shortest,
    each of which can follow "The alternative". `sensitive` names the sensitive columns among its
    inputs, `influence` has its columns' influence factors, and `weighted` names the attributes
    whose groups set its training weights. `retuned` names those whose groups it was retuned for.

    `refit` compares the learner, refitted with no change, with a model in use that is known only by
    its scores. `tied` says that tied scores keep a model from its approval rate. `is_check` says
    that the rows are later than the run, and `fall` records any drop in accuracy on them.
    """

    rows: str = "rows"
    levers: tuple[str, ...] = ()
    unchanged: bool = False
    changes: tuple[str, ...] = ()
    sensitive: tuple[str, ...] = ()
    proxies: tuple[KeptProxy, ...] = ()
    influence: Mapping[str, float] = field(default_factory=dict)
    weighted: tuple[str, ...] = ()
    retuned: tuple[str, ...] = ()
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
        """Yield a warning if the model has a sensitive column among its inputs."""
        if self.sensitive:
            columns = "column" if len(self.sensitive) == 1 else "columns"
            yield (
                f"This model is given the sensitive {columns} {quoted(self.sensitive)}, so a "
                "person's group can change their decision."
            )


NO_SEARCH = Circumstances()

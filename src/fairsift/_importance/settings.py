"""The choices that decide importances. Light to import, for the command line's sake."""

from dataclasses import dataclass, field

from fairsift._checks import check_count
from fairsift._errors import InputError, suggestion
from fairsift._models.settings import LearnerSettings

METHODS = ("permutation", "oob-impurity", "null", "impurity")
COLUMN_SHUFFLES = 5
OUTCOME_SHUFFLES = 99
# With fewer, no p-value could reach 0.05.
FEWEST_OUTCOME_SHUFFLES = 19


@dataclass(frozen=True)
class ImportanceSettings:
    """`repeats` counts shuffles: of the outcome for `null`, and otherwise of each column."""

    method: str = METHODS[0]
    seed: int = 0
    repeats: int | None = None
    forest: LearnerSettings = field(default_factory=LearnerSettings)
    n_threads: int = 1

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            hint = suggestion(str(self.method), METHODS)
            raise InputError(f"There is no method {self.method!r}. {hint}")
        check_count("The seed", self.seed, least=0)
        if self.repeats is not None:
            least = FEWEST_OUTCOME_SHUFFLES if self.method == "null" else 1
            check_count(f"For {self.method}, the number of repeats", self.repeats, least)
        if self.method == "impurity":
            check_count("For an interval, the number of trees", self.forest.n_trees, least=2)

    @property
    def column_shuffles(self) -> int:
        return COLUMN_SHUFFLES if self.method == "null" else self.repeats or COLUMN_SHUFFLES

    @property
    def outcome_shuffles(self) -> int:
        return self.repeats or OUTCOME_SHUFFLES

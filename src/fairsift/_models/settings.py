"""The settings of a learner. Light to import, for the command line's sake."""

from dataclasses import dataclass
from typing import Literal, TypeAlias, get_args

from fairsift._checks import check_count
from fairsift._errors import InputError, suggestion

Cutoff: TypeAlias = Literal["half", "prior"]
Coding: TypeAlias = Literal["one-hot", "integer"]

LEARNER_NAMES = ("forest", "sklearn-forest", "logistic", "boosting")


@dataclass(frozen=True)
class LearnerSettings:
    """The defaults are the paper's. Trees and leaves concern the two forests only."""

    n_trees: int = 100
    min_samples_leaf: int = 1
    cutoff: Cutoff = "half"
    coding: Coding = "one-hot"

    def __post_init__(self) -> None:
        check_count("The number of trees", self.n_trees)
        check_count("The least leaf size", self.min_samples_leaf)
        choices = (("cut-off", self.cutoff, Cutoff), ("coding", self.coding, Coding))
        for name, choice, allowed in choices:
            if choice not in get_args(allowed):
                hint = suggestion(str(choice), get_args(allowed))
                raise InputError(f"There is no {name} {choice!r}. {hint}")

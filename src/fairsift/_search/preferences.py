"""Which fairness measures a user cares about, and what accuracy they will give up."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from fairsift._checks import check_number
from fairsift._errors import InputError, suggestion
from fairsift._metrics.scores import FAIRNESS_MEASURES


@dataclass(frozen=True)
class Preferences:
    """The defaults are the paper's: all four measures count, in every order.

    Only `measures` count (all four if none is named). Those in `priority` decide first, in that
    order, and the rest in every order. `accuracy_tolerance` is the `gmean` that may be given up
    for them; None means the search's epsilon.
    """

    priority: Sequence[str] = ()
    measures: Sequence[str] = FAIRNESS_MEASURES
    accuracy_tolerance: float | None = None

    def __post_init__(self) -> None:
        named = _measure_names("measures", self.measures) or FAIRNESS_MEASURES
        # One spelling of equal preferences, so that they compare and hash as equal.
        object.__setattr__(self, "measures", tuple(m for m in FAIRNESS_MEASURES if m in named))
        object.__setattr__(self, "priority", _measure_names("priority", self.priority))
        for name in self.priority:
            if name not in self.measures:
                raise InputError(
                    f"priority names {name!r}, which measures leaves out. "
                    "Add it to measures, or take it out of priority."
                )
        if self.accuracy_tolerance is not None:
            check_number("accuracy_tolerance", self.accuracy_tolerance)


def _measure_names(setting: str, given: Iterable[str] | None) -> tuple[str, ...]:
    names: list[str] = []
    if given is None:
        return ()
    for text in [given] if isinstance(given, str) or not isinstance(given, Iterable) else given:
        name = str(text).strip().casefold().replace("-", "_")
        if name not in FAIRNESS_MEASURES:
            fix = (
                "Set accuracy_tolerance to say how much accuracy matters."
                if name == "gmean"
                else suggestion(name, FAIRNESS_MEASURES)
            )
            raise InputError(f"{setting} names {text!r}, which is not a fairness measure. {fix}")
        if name in names:
            raise InputError(f"{setting} names {name!r} twice. Name each measure once.")
        names.append(name)
    return tuple(names)

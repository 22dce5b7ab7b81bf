"""The part of a study that one command runs."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from fairsift._errors import InputError, suggestion
from fairsift._study.spec import Study


@dataclass(frozen=True)
class Part:
    """A selection of a study's data sets, attributes, methods and folds.

    An empty field selects all. `first_folds` overrides the study file's.
    """

    datasets: Sequence[str] = ()
    attributes: Sequence[str] = ()
    methods: Sequence[str] = ()
    first_folds: int | None = None

    def pairs(self, study: Study) -> dict[str, list[str]]:
        """Return the selected sensitive attributes of each selected data set."""
        datasets = _chosen("--dataset", self.datasets, study.datasets)
        known = dict.fromkeys(a for name in datasets for a in study.datasets[name].sensitive)
        wanted = _chosen("--attribute", self.attributes, known)
        pairs = {d: [a for a in study.datasets[d].sensitive if a in wanted] for d in datasets}
        return {dataset: attributes for dataset, attributes in pairs.items() if attributes}

    def method_names(self, study: Study) -> list[str]:
        return _chosen("--method", self.methods, study.methods)

    def folds(self, study: Study, dataset: str) -> range:
        """Return the numbers of the outer folds to run, counted from 1."""
        if self.first_folds is not None and self.first_folds < 1:
            raise InputError(f"--first-folds must be 1 or more, not {self.first_folds}.")
        n_folds = study.n_folds(dataset)
        limit = self.first_folds or study.datasets[dataset].first_folds or n_folds
        return range(1, min(limit, n_folds) + 1)


def _chosen(flag: str, wanted: Sequence[str], known: Collection[str]) -> list[str]:
    """Return the wanted names, or all known ones if none is given, and refuse an unknown one."""
    for name in wanted:
        if name not in known:
            raise InputError(f"{flag}: the study has no {name!r}. {suggestion(name, known)}")
    return list(dict.fromkeys(wanted or known))

"""The flags for the roles of columns, and for a search."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fairsift._config.settings import RunSettings, settings_from
from fairsift._metrics.scores import FAIRNESS_MEASURES
from fairsift._models.settings import LEARNER_NAMES
from fairsift._search.settings import (
    DEFAULT_STRATEGY,
    STRATEGY_NAMES,
    SURROGATE_ROUND_SIZE,
    SURROGATE_ROUNDS,
    SearchSettings,
)

if TYPE_CHECKING:
    from fairsift._data.roles import Roles

_PAPER = SearchSettings()


def option(panel: str | None, metavar: str | None, text: str, *names: str, **more: Any) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, rich_help_panel=panel, **more)


def _one_of(panel: str, text: str, names: Iterable[str], metavar: str = "NAME") -> Any:
    choices = list(names)

    def complete(incomplete: str) -> list[str]:
        return [name for name in choices if name.startswith(incomplete)]

    return option(panel, metavar, f"{text}: {', '.join(choices)}.", autocompletion=complete)


_role = partial(option, "Columns")
_search = partial(option, "Search")
_learner = partial(option, "Learner (the strategy sets what is not given)")
_genetic = partial(option, "Genetic algorithm (--strategy lgaffs)")

Json = Annotated[bool, option(None, None, "Print one JSON document, and nothing else.", "--json")]
Jobs = Annotated[int | None, option(None, "N", "Threads to use; by default, one for each core.")]
Seed = Annotated[
    int | None, option(None, "N", "One seed gives one answer. By default, one is drawn and shown.")
]
Dask = Annotated[
    str | None,
    option(None, "ADDRESS", "Work on the cluster of this Dask scheduler. The data goes to it."),
]
UnscaledNeighbours = Annotated[
    bool,
    option(
        None,
        None,
        "For consistency, compare rows on raw numbers, as the paper does.",
        "--unscaled-neighbours",
    ),
]


def role_flags(
    target: Annotated[str, _role("COL", "The outcome to predict.")],
    favourable: Annotated[
        str,
        _role(
            "VALUE",
            'The outcome that a person would want: a label, or a rule such as ">=10".',
            "--favourable",
            "--favorable",
        ),
    ],
    sensitive: Annotated[
        list[str],
        _role(
            "SPEC",
            "A column of groups (race), or a rule for the protected group (sex=Female, "
            '"age<=25"). Repeat for several.',
        ),
    ],
    exclude: Annotated[
        list[str] | None, _role("COL", "Leave this column out. Repeat for several.")
    ] = None,
    keep_sensitive: Annotated[
        bool, _role(None, "Treat sensitive columns as inputs too.", "--keep-sensitive")
    ] = False,
    weight: Annotated[
        str | None, _role("COL", "Each row's weight, in training and in the measures.")
    ] = None,
    person: Annotated[
        str | None, _role("COL", "An id: one person's rows stay on one side of every split.")
    ] = None,
) -> "Roles":
    from fairsift._data.roles import Roles

    return Roles(
        target,
        favourable,
        tuple(sensitive),
        tuple(exclude or ()),
        keep_sensitive=keep_sensitive,
        weight=weight,
        person=person,
    )


Require = Annotated[list[str] | None, _role("COL", "Always keep this column. Repeat for several.")]
MaxFeatures = Annotated[int | None, _role("N", "Keep at most this many columns.")]


def _size(text: str, for_surrogate: int, otherwise: int) -> Any:
    return _search("N", f"{text}; by default {for_surrogate} for surrogate, or else {otherwise}.")


def search_flags(
    strategy: Annotated[str, _one_of("Search", "How to search", STRATEGY_NAMES)] = DEFAULT_STRATEGY,
    population: Annotated[
        int | None, _size("Subsets in a step", SURROGATE_ROUND_SIZE, _PAPER.population_size)
    ] = None,
    generations: Annotated[
        int | None, _size("Steps of the search", SURROGATE_ROUNDS, _PAPER.generations)
    ] = None,
    folds: Annotated[int, _search("N", "Folds that each subset is scored on.")] = RunSettings.folds,
    approval_rate: Annotated[
        float | None, _search("R", "Approve this share of the rows, in place of a cut-off.")
    ] = None,
    measures: Annotated[
        list[str] | None,
        _one_of("Search", "Count only these, separated by commas", FAIRNESS_MEASURES, "NAMES"),
    ] = None,
    priority: Annotated[
        list[str] | None, _search("NAMES", "Measures that decide first, in this order.")
    ] = None,
    accuracy_tolerance: Annotated[
        float | None,
        _search(
            "X",
            "The gmean that may be given up for fairness; by default, --epsilon in the search "
            "and 0.02 in the verdict.",
        ),
    ] = None,
    max_evaluations: Annotated[
        int | None, _search("N", "The budget of the surrogate and random strategies.")
    ] = None,
    unscaled_neighbours: UnscaledNeighbours = False,
    learner: Annotated[
        str, _one_of(_learner.args[0], "What scores a subset", LEARNER_NAMES)
    ] = RunSettings.learner,
    trees: Annotated[int | None, _learner("N", "Trees in a forest.")] = None,
    leaf_size: Annotated[int | None, _learner("N", "The fewest rows in a leaf.")] = None,
    cutoff: Annotated[
        str | None,
        _one_of(_learner.args[0], "Approve above 0.5, or above the base rate", ("half", "prior")),
    ] = None,
    coding: Annotated[
        str | None,
        _one_of(_learner.args[0], "How categories become numbers", ("one-hot", "integer")),
    ] = None,
    tournament_size: Annotated[
        int, _genetic("N", "Subsets that compete to be a parent.")
    ] = _PAPER.tournament_size,
    min_p: Annotated[
        float, _genetic("P", "Share of the columns in the smallest first subset.")
    ] = _PAPER.min_p,
    max_p: Annotated[
        float, _genetic("P", "Share of the columns in the largest first subset.")
    ] = _PAPER.max_p,
    crossover_probability: Annotated[
        float, _genetic("P", "Chance that two parents are crossed.")
    ] = _PAPER.crossover_probability,
    mutation_probability: Annotated[
        float, _genetic("P", "Chance that a child's column flips.")
    ] = _PAPER.mutation_probability,
    epsilon: Annotated[float, _genetic("X", "Scores this close count as equal.")] = _PAPER.epsilon,
    fair_win_epsilon: Annotated[
        float, _genetic("X", "Lead, of 24 orders, beyond which the fairer wins a tournament.")
    ] = _PAPER.fair_win_epsilon,
    fair_rank_epsilon: Annotated[
        float, _genetic("X", "Lead in average rank beyond which the fairest is best.")
    ] = _PAPER.fair_rank_epsilon,
) -> RunSettings:
    settings = settings_from(
        strategy=strategy,
        folds=folds,
        approval_rate=approval_rate,
        measures=_split_commas(measures),
        priority=_split_commas(priority),
        accuracy_tolerance=accuracy_tolerance,
        max_evaluations=max_evaluations,
        learner=learner,
        n_trees=trees,
        min_samples_leaf=leaf_size,
        cutoff=cutoff,
        coding=coding,
        population_size=population,
        generations=generations,
        tournament_size=tournament_size,
        min_p=min_p,
        max_p=max_p,
        crossover_probability=crossover_probability,
        mutation_probability=mutation_probability,
        epsilon=epsilon,
        fair_win_epsilon=fair_win_epsilon,
        fair_rank_epsilon=fair_rank_epsilon,
    )
    return replace(settings, scale_neighbours=not unscaled_neighbours)


def _split_commas(values: list[str] | None) -> list[str]:
    return [name for value in values or () for name in value.split(",") if name.strip()]

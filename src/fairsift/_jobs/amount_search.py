"""What `select --amount` settles before it searches: the settings that it takes, and the loss."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from fairsift._config.learner import LEARNER_NAMES
from fairsift._config.request import Request
from fairsift._config.settings import DEFAULT_STRATEGY, Goal
from fairsift._data.holdout import HoldoutSplit
from fairsift._data.problem import Problem
from fairsift._errors import InputError
from fairsift._jobs.amounts import check_amount_settings
from fairsift._measures import LOSS_POWERS

if TYPE_CHECKING:
    from fairsift._models.model_files import GivenModel

_LEVERS = "Vary columns, influence or retune."
_REGRESSORS = "Leave --learner out, name a booster, or give a regressor of your own."


def check_amount_search(request: Request) -> None:
    """Refuse, with the reason, each setting that a search of amounts cannot follow."""
    check_amount_settings(request)
    settings, design = request.settings, request.design
    search, model = settings.search, settings.model
    faults = {
        f"The strategy {search.strategy!r} ranks subsets by measures of decisions, which amounts "
        "lack. Leave --strategy out.": search.strategy != DEFAULT_STRATEGY,
        "--vary weights trades one outcome against the other in each group, and an amount has no "
        f"two outcomes. {_LEVERS}": "weights" in search.vary,
        f"--vary settings is for decisions. {_LEVERS}": "settings" in search.vary,
        f"The learner {model.learner!r} is a classifier, and predicts no amount. "
        f"{_REGRESSORS}": model.is_one_of("forest", "logistic"),
        "A search of amounts needs the model itself. Give it as --model or --learner, or judge two "
        "columns of amounts with compare.": request.roles.current_score is not None,
    }
    if fault := next((text for text, applies in faults.items() if applies), None):
        raise InputError(fault)
    for_decisions = {
        "--cutoff": not isinstance(model.cutoff, str),
        "--calibrate": design.calibrate,
        "--measures": settings.goal.measures != Goal.measures,
        "--outer-folds": design.outer_folds,
        "--placebos": design.placebos,
    }
    if flag := next((flag for flag, is_given in for_decisions.items() if is_given), None):
        raise InputError(f"{flag} is for decisions. With --amount, leave it out.")


def own_loss(request: Request, given: "GivenModel | None") -> tuple[Any, float]:
    """Return the name and the Tweedie power of the model's own loss, or else of squared error."""
    from fairsift._models.introspection import tweedie_power
    from fairsift._models.named import make_learner

    settings, power = request.settings.model, 0.0
    if given:
        power = tweedie_power(given.estimator)
    elif settings.params or not settings.is_one_of(*LEARNER_NAMES):
        learner: Any = make_learner(settings, "squared")
        power = 0.0 if learner.is_factory else tweedie_power(learner.new(()))
    # The deviances of other powers are not among our measures, so the nearest stands in.
    power = 0.0 if power < LOSS_POWERS["poisson"] else min(power, LOSS_POWERS["gamma"])
    return next((name for name, each in LOSS_POWERS.items() if each == power), "tweedie"), power


def with_power(split: HoldoutSplit, power: float) -> HoldoutSplit:
    """Measure all the rows by the Tweedie deviance of this power."""
    search, train, test = (
        problem_with_power(each, power) for each in (split.search, split.train, split.test)
    )
    return replace(split, search=search, train=train, test=test)


def problem_with_power(problem: Problem, power: float) -> Problem:
    assert problem.amounts is not None
    return replace(problem, amounts=replace(problem.amounts, power=power))

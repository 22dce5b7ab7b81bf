"""Reading and validating the columns of amounts: the outcome, the exposure and the predictions."""

import shlex

import numpy as np

from fairsift._arrays import Bools, Floats
from fairsift._config.options import Roles
from fairsift._data.problem import Amounts
from fairsift._data.rules import values_held
from fairsift._errors import InputError
from fairsift._io.table.columns import Column, Table
from fairsift._measures import LOSS_POWERS


def read_amounts(table: Table, roles: Roles) -> tuple[Amounts, Bools]:
    """Return the outcome for each unit of exposure, and a mask of the rows that have one."""
    loss = roles.loss or "squared"
    exposure = table.column(roles.exposure) if roles.exposure else None
    units = None if exposure is None else _exposure(exposure)
    totals, labelled = np.zeros(table.n_rows), np.zeros(table.n_rows, dtype=bool)
    if roles.target:
        target = table.column(roles.target)
        if exposure is not None and exposure.name == target.name:
            raise InputError(f"{target.name!r} is the outcome, so it cannot be the exposure too.")
        labelled = ~target.missing
        # Counts of 0 and 1 over different exposures, such as claims, are still rates.
        _check_amount(target, "The outcome", fewest=3 if units is None else 2)
        _check_outcome(target, loss)
        totals = np.where(labelled, target.values, 0.0)
    rates = totals if units is None else totals / units
    name = exposure.name if exposure else None
    return Amounts(rates, loss, LOSS_POWERS[loss], roles.lower_is_better, units, name), labelled


def predicted_rates(score: Column, roles: Roles) -> Floats:
    """Return a column of predicted amounts, after checking that the loss can take them."""
    _check_amount(score, "The column", fewest=3)
    count = int((score.values <= 0).sum())
    if count and roles.target and LOSS_POWERS[roles.loss or "squared"]:
        raise InputError(
            f"The {roles.loss} loss needs predictions above zero, and {score.name!r} is zero or "
            f"less in {count:,} of the rows. Check the column, or give --loss squared."
        )
    return score.values


def upper_half(rates: Floats, labelled: Bools) -> Bools:
    """Split the labelled rows at their median, for the checks and samples that need two classes.

    If most amounts are zero, as claims are, the upper half is the rows with any amount.
    """
    if not labelled.any():
        return labelled
    median = np.median(rates[labelled])
    above = labelled & (rates > median)
    return above if above.any() else labelled & (rates >= median)


def _check_amount(column: Column, subject: str, fewest: int) -> None:
    if column.kind != "numeric":
        raise InputError(
            f"{subject} {column.name!r} must hold numbers to be an amount. {values_held(column)} "
            "If a label means that there is no amount, name it with --missing. If these are "
            "decisions, leave out --amount."
        )
    if count := int(np.isinf(column.values).sum()):
        raise InputError(f"{column.name!r} is infinite in {count:,} of the rows. Correct them.")
    if (distinct := column.distinct) == 2 < fewest:
        raise InputError(
            f"{subject} {column.name!r} has only two values, so it is a yes or a no, and not an "
            f"amount. {values_held(column)} Leave out --amount, and name the favourable value."
        )
    if distinct < 2:
        raise InputError(f"{subject} {column.name!r} does not vary. {values_held(column)}")


def _check_outcome(target: Column, loss: str) -> None:
    """Raise if the loss's deviance is undefined for some outcome."""
    negative, zero = int((target.values < 0).sum()), int((target.values == 0).sum())
    if negative and loss != "squared":
        raise InputError(
            f"The {loss} loss cannot take a negative outcome, and {target.name!r} is negative in "
            f"{negative:,} of the rows. Correct them, or give --loss squared."
        )
    if zero and loss == "gamma":
        raise InputError(
            f"The gamma loss needs outcomes above zero, and {target.name!r} is zero in {zero:,} of "
            f"the rows. Give --loss tweedie, or leave them out with {_where_positive(target)}."
        )


def _exposure(column: Column) -> Floats:
    if column.kind != "numeric":
        raise InputError(f"The exposure {column.name!r} must hold numbers. {values_held(column)}")
    values = column.values
    faults = {
        "zero": values == 0,
        "negative": values < 0,
        "missing or infinite": ~np.isfinite(values),
    }
    if found := [f"{fault} in {rows.sum():,}" for fault, rows in faults.items() if rows.any()]:
        raise InputError(
            f"The exposure {column.name!r} is {' and '.join(found)} of the rows, and a rate needs "
            f"an exposure above zero. Leave those rows out with {_where_positive(column)}."
        )
    return values


def _where_positive(column: Column) -> str:
    return f"--where {shlex.quote(f'{column.name}>0')}"

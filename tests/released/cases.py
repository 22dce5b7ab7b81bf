"""What was run at commit f53676f, and is run again by the tests. Samples are named from `FOLDER`.

A change here needs new records, which only that commit can make: see record.py.
"""

import csv
import inspect
import io
import json
import re
import shlex
import warnings
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from typing import NamedTuple

import polars as pl
import pytest
from typer.main import get_command

import fairsift
from fairsift._cli.main import app, run

FOLDER = Path(__file__).parents[1] / "samples" / "released"

LOANS = (
    "loans.csv --target repaid --favourable yes --sensitive group=B "
    "--exclude customer --exclude weight --exclude decision --exclude score"
)
PUPILS = "pupils.csv --target mark --favourable >=10 --sensitive school --sensitive age>17"
SMALL = "--population 8 --generations 4 --trees 10"

STRATEGIES = ("lgaffs", "forward", "fair-forward", "nsga2", "accuracy-ga", "random", "surrogate")
GENETIC = (
    "--tournament-size 3 --min-p 0.2 --max-p 0.7 --crossover-probability 0.6 "
    "--mutation-probability 0.15 --epsilon 0.03 --fair-win-epsilon 2 --fair-rank-epsilon 0.5"
)
LEARNER = "--leaf-size 3 --cutoff prior --coding integer"
PREFERENCES = "--measures fpr_balance,fnr_balance --priority fnr_balance --accuracy-tolerance 0.05"
_LGAFFS = {
    "genetic settings": f"{PUPILS} {GENETIC}",
    "learner settings": f"{LOANS} {LEARNER}",
    "preferences": f"{PUPILS} {PREFERENCES}",
    "folds and neighbours": f"{LOANS} --folds 4 --unscaled-neighbours --holdout 0.2",
    "approval rate": f"{LOANS} --approval-rate 0.6",
    "weights": LOANS.replace("--exclude weight", "--weight weight"),
    "person": LOANS.replace("--exclude customer", "--person customer"),
    "require and max features": f"{PUPILS} --require x3 --max-features 4",
    "sensitive kept": f"{PUPILS} --keep-sensitive",
    "test file": f"{LOANS} --test later.csv",
    "logistic": f"{LOANS} --learner logistic",
}
SEARCHES = {
    f"{strategy}, {table}": f"select {roles} --strategy {strategy} {SMALL} --seed {seed}"
    for strategy in STRATEGIES
    for table, roles, seed in (("loans", LOANS, 1), ("pupils", PUPILS, 2))
} | {
    f"lgaffs, {name}": f"select {words} --strategy lgaffs {SMALL} --seed 3"
    for name, words in _LGAFFS.items()
}
SEARCHES |= {
    "surrogate, tolerant": f"select {LOANS} --strategy surrogate {SMALL} {PREFERENCES} --seed 3",
    "surrogate, budget": (
        f"select {PUPILS} --strategy surrogate --trees 10 --max-evaluations 90 --max-features 6 "
        "--seed 3"
    ),
}
DEFAULT_SEARCH = f"select {LOANS} --trees 10 --seed 4"

# The settings are given even if no subset was scored.
DEFAULTS = {
    strategy: f"select {LOANS} --strategy {strategy} --time-limit 0 --seed 0"
    for strategy in STRATEGIES
}
DEFAULT_IMPORTANCE = "importance pupils.csv --target school --seed 0"

_SELECT = f"select {LOANS} --strategy lgaffs {SMALL} --seed 1"
_AUDIT = "audit loans.csv --target repaid --favourable yes --sensitive group --sensitive region"
_IMPORTANCE = "importance loans.csv --target repaid --exclude decision --trees 10 --seed 1"
DOCUMENTS = {
    "select": _SELECT,
    "select with all evidence": (
        f"{_SELECT} --sensitive region --outer-folds 2 --placebos 2 --approval-rate 0.6"
    ),
    "select with proxies and a leak": _SELECT.replace("--exclude score", "--keep-sensitive"),
    "select out of time": DEFAULTS["lgaffs"],
    "inspect": "inspect loans.csv",
    "inspect with roles": _AUDIT.replace("audit", "inspect"),
    "audit": f"{_AUDIT} --prediction decision",
    "audit of scores": f"{_AUDIT} --prediction score --approval-rate 0.6",
    "importance": _IMPORTANCE,
    "importance with groups": f"{_IMPORTANCE} --favourable yes --sensitive group --group-related",
    "importance, null": f"{_IMPORTANCE} --method null --repeats 19",
    "importance, impurity": f"{_IMPORTANCE} --method impurity --group income,debt",
    "importance, oob-impurity": f"{_IMPORTANCE} --method oob-impurity",
}

_STORED = f"select {LOANS} --population 10 --generations 6 --trees 30 --seed 5"
RUNS = {
    "lgaffs": f"{_STORED} --strategy lgaffs",
    # No strategy is named: the command must still be let in if the default changes.
    "surrogate": _STORED,
    "logistic": f"select {LOANS} --strategy lgaffs {SMALL} --learner logistic --seed 5",
    "evidence": f"{_SELECT} --outer-folds 2 --placebos 2",
}

# The keys of the test that verdicts rested on up to the second release.
RETIRED = re.compile(
    r"[./](tests|ratio_test|reseeded|seeds|linear[./]test)\b"
    r"|[./]rule[./](smaller_in|consistency_tolerance|reversal_error_rate|below_share)$"
)


class Ran(NamedTuple):
    status: int
    out: str
    err: str


def with_released_defaults(line):
    """The releases left out rows with no outcome, and took no column for an id unasked."""
    job, *_ = words = shlex.split(line) or [""]
    if job in ("select", "audit", "compare", "check") and len(words) > 2:
        words += ["--no-person"] * ("--person" not in words)
        words += ["--no-count-unlabelled"] * ("--count-unlabelled" not in words)
    return words if job else []


def command(line):
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        status = run(with_released_defaults(line))
    return Ran(status, out.getvalue(), err.getvalue())


def document(line):
    ran = command(f"{line} --json")
    assert ran.status == 0, ran.err
    return json.loads(ran.out)


def stored(name):
    return json.loads((FOLDER / name).read_text(encoding="utf-8"))


def header(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return next(csv.reader(file))


def key_paths(value, path=""):
    """Such as `warnings[].code`."""
    if isinstance(value, list):
        return {found for item in value for found in key_paths(item, f"{path}[]")}
    found = set()
    for key, item in value.items() if isinstance(value, dict) else ():
        below = f"{path}.{key}" if path else key
        found |= {below, *key_paths(item, below)}
    return {each for each in found if not RETIRED.search(each)}


def leaves(value, path=""):
    if not isinstance(value, dict):
        return {path: value}
    return {k: v for key in value for k, v in leaves(value[key], f"{path}/{key}").items()}


def answer(result):
    """What a search found. The released `holdout` is a mean over seeds, not one model's figure."""
    keys = "selected", "dropped", "excluded", "evaluations", "rows", "search"
    others = [",".join(each["columns"]) for each in result["evidence"]["alternatives"]]
    return {key: result[key] for key in keys} | {"alternatives": others}


def study_answer(study, method):
    found = {}
    for pair in study["pairs"]:
        mine = pair["methods"][method]
        folds = {
            str(fold["fold"]): {key: fold[key] for key in ("selected", "scores", "evaluations")}
            for fold in mine["folds"]
        }
        found[pair["attribute"]] = {"folds": folds, "mean": mine["mean"], "pooled": mine["pooled"]}
    return found


def differences(now, released):
    """Each released value that has changed by more than rounding, with what it is now."""
    now = leaves(now)
    return {
        path: (value, now.get(path, "missing"))
        for path, value in leaves(released).items()
        if now.get(path, "missing") != pytest.approx(value, abs=1e-7)
    }


def command_line():
    """By command: each spelling of a flag, hidden or not, and the arguments in their order."""
    root, found = get_command(app), {}
    for name, each in {"fairsift": root, **root.commands}.items():
        flags, arguments = {}, []
        for given in each.params:
            if given.param_type_name == "argument":
                arguments.append({"required": given.required, "values": given.nargs})
                continue
            for spelling in *given.opts, *given.secondary_opts:
                flags[spelling] = {
                    "takes_value": not given.is_flag,
                    "repeats": given.multiple,
                    "required": given.required,
                }
        found[name] = {"flags": flags, "arguments": arguments}
    return found


def parameters(dotted):
    """Of a public function, class or method. A default is given as its `repr`."""
    owner = fairsift
    for name in dotted.split("."):
        owner = getattr(owner, name)
    return {
        name: {
            "kind": each.kind.name,
            "position": place if each.kind is each.POSITIONAL_OR_KEYWORD else None,
            "default": None if each.default is each.empty else repr(each.default),
        }
        for place, (name, each) in enumerate(inspect.signature(owner).parameters.items())
        if each.kind is not each.VAR_KEYWORD
    }


def loans():
    table = pl.read_csv(FOLDER / "loans.csv")
    return table.drop("repaid", "customer", "weight", "decision", "score", "bank"), table["repaid"]


def selector(**more):
    """Fitted, with the strategy that it has by default."""
    given = {"population_size": 8, "generations": 4, "n_estimators": 10, "random_state": 6} | more
    given |= {"count_unlabelled": False}
    found = fairsift.FairFeatureSelector(sensitive="group=B", pos_label="yes", **given)
    return found.fit(*loans())


def selector_answer(fitted):
    results = fitted.cv_results_
    return {
        "selected": fitted.get_feature_names_out().tolist(),
        "features": [",".join(names) for names in results["features"]],
        **{key: [*map(float, results[key])] for key in results if key != "features"},
    }


def select(**settings):
    with warnings.catch_warnings(action="ignore", category=fairsift.FairsiftWarning):
        roles = {"target": "mark", "favourable": ">=10", "sensitive": "school"}
        return fairsift.select(FOLDER / "pupils.csv", **roles, seed=0, **settings)


def public_objects():
    """One of each kind that a caller is handed."""
    steps = []
    X, y = loans()
    return {
        "FairFeatureSelector": selector(callback=steps.append),
        "the callback's argument": steps[-1],
        "the callback's scores": steps[-1].scores,
        "ForestClassifier": fairsift.ForestClassifier(5, random_state=0).fit(X, y),
        "Result": select(population_size=4, generations=2, n_trees=5),
        "ImportanceResult": fairsift.feature_importance(X[:, :3], y, random_state=0),
    }

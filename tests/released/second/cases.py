"""What was run at commit ebba242, and is run again by the tests. Samples are named from `FOLDER`.

A change here needs new records, which only that commit can make: see record.py.
"""

import gzip
import json
import math
import re
import warnings
from functools import cache
from importlib.metadata import version
from pathlib import Path

import polars as pl
import pytest

import fairsift
from tests.released import cases as first

FOLDER = first.FOLDER / "second"

# The tables have the scores of three models, and estimates of the group, beside the features.
_OUTCOME = "--target repaid --favourable yes"
_UNUSED = ("customer", "weight", "decision", "score", "rival", "simple", "p_a", "p_b")
# On so few rows, a search with the default tolerance seldom changes anything.
_SEARCH = "--population 8 --generations 2 --accuracy-tolerance 0.1 --seed 1 --jobs 1"


def _excluding(*but):
    return " ".join(f"--exclude {name}" for name in _UNUSED if name not in but)


def _select(words, *, table="scored.csv", sensitive="--sensitive group=B", using=()):
    return f"select {table} {_OUTCOME} {sensitive} {_excluding(*using)} {_SEARCH} {words}"


_FOREST = "--trees 10"
_ESTIMATED = "--sensitive-probabilities race:A=p_a,B=p_b"
_CURRENT = "--current income --current debt --current area_score --current purpose"
_SEVERAL = "--sensitive group --sensitive region --sensitive cards>=3"

# Each is run with the default strategy, and with lgaffs.
_SEARCHES = {
    "forest": _select(_FOREST),
    "logistic": _select("--learner logistic"),
    "lightgbm": _select("--learner lightgbm --trees 10"),
    "current": _select(f"{_FOREST} {_CURRENT}"),
    "current score": _select(f"{_FOREST} --current-score score --approved >=0.5", using=["score"]),
    "approval rate": _select("--learner logistic --approval-rate 0.6"),
    "test file": _select(f"{_FOREST} --test scored-later.csv"),
    "several attributes": _select(_FOREST, sensitive=_SEVERAL),
    "row weights": _select(f"{_FOREST} --weight weight", using=["weight"]),
    "outer folds and placebos": _select(f"{_FOREST} --outer-folds 2 --placebos 2"),
    "applicants": _select(
        f"{_FOREST} --count-unlabelled --exclude group",
        table="applied.csv",
        sensitive=_ESTIMATED,
        using=["p_a", "p_b"],
    ),
}
_LEVERS = {
    "vary columns": _select(f"{_FOREST} --vary columns --require income --max-features 5"),
    "vary weights": _select(f"{_FOREST} --vary weights"),
    "vary settings": _select(f"{_FOREST} --vary settings"),
    "vary everything": _select(f"{_FOREST} --vary columns,weights,settings"),
    "vary a space": _select("--learner logistic --vary weights,settings --space C=0.001,0.1"),
}
DEFAULT_STRATEGY = {
    **_SEARCHES,
    **_LEVERS,
    "impact ratio": _select(f"{_FOREST} --objective impact-ratio"),
    "defaults": f"select scored.csv {_OUTCOME} --sensitive group {_excluding()} {_FOREST} --seed 1",
    "screened": f"select many.csv {_OUTCOME} --sensitive group=B --holdout 0.1 --trees 5 {_SEARCH}",
    "study of surrogate": "study surrogate.toml --out study --jobs 1",
}

_AUDIT = f"audit scored.csv --sensitive group --sensitive region {_excluding('decision', 'score')}"
_COMPARE = (
    f"compare scored.csv {_OUTCOME} --sensitive group --current-score score "
    "--alternative-score rival"
)
_APPLIED = f"applied.csv {_OUTCOME} --count-unlabelled"
_RIVALS = "--current-score score --alternative-score rival"
_IMPORTANCE = f"importance scored.csv --target repaid {_excluding()} --trees 10 --seed 1 --jobs 1"
LASTING = {f"lgaffs, {name}": f"{line} --strategy lgaffs" for name, line in _SEARCHES.items()} | {
    "study of lgaffs": "study lgaffs.toml --out study --jobs 1",
    "importance": _IMPORTANCE,
    "importance with groups": f"{_IMPORTANCE} --favourable yes --sensitive group --group-related",
    "importance, null": f"{_IMPORTANCE} --method null --repeats 19",
    "importance, impurity": f"{_IMPORTANCE} --method impurity --group income,debt",
    "importance, oob-impurity": f"{_IMPORTANCE} --method oob-impurity",
    "inspect": f"inspect scored.csv {_OUTCOME} --sensitive group",
    "audit of decisions": f"{_AUDIT} {_OUTCOME} --prediction decision",
    "audit by rule": f"{_AUDIT} {_OUTCOME} --prediction score --approved >=0.5",
    "audit by rate": f"{_AUDIT} {_OUTCOME} --prediction score --approval-rate 0.6",
    "audit of decisions, no outcome": f"{_AUDIT} --prediction decision --approved yes",
    "audit by rule, no outcome": f"{_AUDIT} --prediction score --approved >=0.5",
    "audit by rate, no outcome": f"{_AUDIT} --prediction score --approval-rate 0.6",
    "audit, lower is better": f"{_AUDIT} --prediction debt --lower-is-better --approval-rate 0.5",
    "audit, weights and persons": (
        f"audit scored.csv {_OUTCOME} --sensitive group --prediction decision "
        "--weight weight --person customer"
    ),
    "audit, chosen groups": (
        f"{_AUDIT} --prediction decision --approved yes --where owner=yes "
        "--merge region:away=south,isles --reference group=B"
    ),
    "audit, probabilities of groups": (
        f"audit scored.csv {_OUTCOME} {_ESTIMATED} --prediction decision"
    ),
    "audit, unlabelled rows": f"audit {_APPLIED} --sensitive group --prediction decision",
    "compare by rule": f"{_COMPARE} --approved >=0.5",
    "compare by rate": f"{_COMPARE} --approval-rate 0.6",
    "compare several": f"{_COMPARE} --alternative-score simple --sensitive region --approved >=0.5",
    "compare, impact ratio": (
        f"{_COMPARE} --approval-rate 0.6 --objective impact-ratio --accuracy auc --seed 2"
    ),
    "compare, weights and persons": (
        f"{_COMPARE} --approved >=0.5 --weight weight --person customer"
    ),
    "compare, probabilities of groups": (
        f"compare scored.csv {_OUTCOME} {_ESTIMATED} {_RIVALS} --approved >=0.5"
    ),
    "compare, unlabelled rows": (
        f"compare {_APPLIED} --sensitive group {_RIVALS} --approval-rate 0.6"
    ),
}
DOCUMENTS = DEFAULT_STRATEGY | LASTING

# The runs whose tables are pinned too.
TABLES = ("vary everything", "lgaffs, forest")
RUNS = {
    "select": DEFAULT_STRATEGY["vary everything"],
    "audit": LASTING["audit by rate"],
    "compare": LASTING["compare by rate"],
}

CALLABLES = (
    "select audit compare load_result feature_importance "
    "AlternativeSearchCV AlternativeSearchCV.fit AlternativeSearchCV.predict "
    "AlternativeSearchCV.predict_proba AlternativeSearchCV.decision_function "
    "AlternativeSearchCV.score FairFeatureSelector FairFeatureSelector.fit "
    "FairFeatureSelector.transform ForestClassifier ForestClassifier.fit ForestClassifier.predict "
    "ForestClassifier.predict_proba Result.to_dict Result.to_html Result.frontier_model "
    "Result.holdout_scores Review.to_dict Review.to_html ImportanceResult.to_dict "
    "ImportanceResult.plot"
)

# Such a key must still be there, whatever it now says.
ANY = "(any)"
_FINDINGS = re.compile(r"/verdict/(outcome|gains|losses|also_narrowed|also_widened|tested)(/|$)")
# The draws of a search's bootstrap have changed, and calibration is judged from stored scores too.
_RESAMPLED = re.compile(
    r"/evidence/(holdout|refit|outer|column_effects)/.*/(low|high)$|/calibration\b|/tenths$"
)
# The columns' effects and the audit of proxies are estimated without refitting the learner, and
# a placebo's model is fitted with one seed.
_NEW_ON_PURPOSE = re.compile(
    r"/format_version$|^/document/run$|/evidence/column_effects\b|/evidence/proxies/\d+/auc/"
    r"|/evidence/placebo/.*holdout"
)
# These are held to an approval rate, whose cut-offs are now placed more exactly.
_WITH_NEW_CUTOFFS = {"lgaffs, current score", "lgaffs, approval rate"}
_FREE = {"text", "notes", "sentences", "findings", "remark", "date", "versions", "command"}
_FREE |= {"decisions", "seconds", "cpu_seconds"}


def unpack_tables():
    """Into the working folder, from which the commands name them."""
    for path in FOLDER.glob("*.csv.gz"):
        Path(path.stem).write_bytes(gzip.decompress(path.read_bytes()))
    for path in FOLDER.glob("*.toml"):
        Path(path.name).write_bytes(path.read_bytes())


def stored(name):
    return json.loads(gzip.decompress((FOLDER / f"{name}.json.gz").read_bytes()))


def table(path):
    return pl.read_csv(path, infer_schema_length=None).to_dict(as_series=False)


def answer(name):
    """The document of a case and, if they are pinned too, its tables."""
    if name not in TABLES:
        return {"document": first.document(DOCUMENTS[name])}
    first.document(f"{DOCUMENTS[name]} --out new")
    return folder_answer(Path("new"))


@cache
def lasting_answer(name):
    """One run serves the tests of every release."""
    return answer(name)


def folder_answer(folder):
    tables = {name: table(folder / name) for name in ("holdout.csv", "subsets.csv")}
    return {"document": json.loads((folder / "result.json").read_bytes())} | tables


def pinned(value):
    """Without versions, dates, times and wording, and with floats cut short to pack better."""
    if isinstance(value, dict):
        return {key: ANY if _is_free(key, item) else pinned(item) for key, item in value.items()}
    if isinstance(value, list):
        return [pinned(item) for item in value]
    return float(f"{value:.10g}") if isinstance(value, float) else value


def _is_free(key, value):
    # `measure` holds the name of a measure, except in importance, where it is a sentence.
    is_sentence = key in ("measure", "message") and " " in str(value)
    return key in _FREE or is_sentence


def changes(now, released, path=""):
    """By path, each released value that has changed by more than rounding, and what it is now."""
    if released == ANY:
        return {}
    if path.endswith("/warnings"):
        return _lost_warnings(now, released, path)
    if path.endswith("/origin/settings"):
        now, released = sorted(now), sorted(released)
    if isinstance(released, list) and isinstance(now, list) and len(now) == len(released):
        now, released = dict(enumerate(now)), dict(enumerate(released))
    if not (isinstance(released, dict) and isinstance(now, dict)):
        return {} if _is_same(now, released) else {path: (released, now)}
    found = {}
    for key, value in released.items():
        if key in now:
            found |= changes(now[key], value, f"{path}/{key}")
        else:
            found[f"{path}/{key}"] = (value, "missing")
    return found


def lasting_changes(name, released):
    """How a case now differs from its `released` answer, but for what was changed on purpose."""
    changed = changes(lasting_answer(name), released)
    if name in _WITH_NEW_CUTOFFS:
        changed = apart_from_the_cutoffs(changed)
    return unintended(changed)


def unintended(changed):
    return {
        path: (then, now)
        for path, (then, now) in changed.items()
        if not (first.RETIRED.search(path) or _NEW_ON_PURPOSE.search(path))
        if now == "missing" or not (_FINDINGS.search(path) or _RESAMPLED.search(path))
    }


def apart_from_the_cutoffs(changed):
    """For a run in which a model's cut-off missed its approval rate, and has been corrected."""
    follows = r"/(holdout|verdict|cutoff|swaps|swap_outcomes|figures|warnings|holdout\.csv)(/|$)"
    return {path: pair for path, pair in changed.items() if not re.search(follows, path)}


def _is_same(now, released):
    if isinstance(now, float) and isinstance(released, float):
        return math.isclose(now, released, rel_tol=1e-7, abs_tol=1e-7)
    return now == released


def _lost_warnings(now, released, path):
    """More may be given, and in any order."""
    # The cases are run with --no-person, which asks for no such warning.
    released = [old for old in released if old["code"] != "repeated_person"]
    lost = [old for old in released if all(changes(new, old) for new in now)]
    return {path: (lost, "missing")} if lost else {}


def skip_if_the_learner_has_changed(line):
    """Another version of a library may fit another model."""
    for learner, package in ("logistic", "scikit-learn"), ("lightgbm", "lightgbm"):
        if f"--learner {learner}" in line and version(package) != stored("versions")[package]:
            pytest.skip(f"the answer belongs to another version of {package}")


def public_objects():
    """One of each kind that a caller is handed."""
    X, y = first.loans()
    search = fairsift.AlternativeSearchCV(
        sensitive="group=B",
        pos_label="yes",
        vary=["columns", "weights"],
        population_size=4,
        generations=2,
        n_estimators=5,
        random_state=0,
    )
    with warnings.catch_warnings(action="ignore", category=fairsift.FairsiftWarning):
        search.fit(X, y)
        review = fairsift.audit(X, sensitive="group", prediction="owner", approved="yes")
    objects = first.public_objects()
    return objects | {
        "AlternativeSearchCV": search,
        "the search's best estimator": search.best_estimator_,
        "the result's model": objects["Result"].model,
        "Review": review,
    }

"""Every released flag, argument, attribute and study key is still there. More may be added."""

import hashlib
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import fairsift
from tests.released import cases
from tests.released.second import cases as second
from tests.released.third import cases as third

RELEASED = cases.stored("interface.json")
RELEASES = {
    "f53676f": RELEASED,
    "ebba242": second.stored("interface"),
    "7342a38": third.stored("interface"),
}
# None may stand for these, so that a value which was given can be told from the default.
CHECKED_BY_BEHAVIOUR = {"population_size", "generations", "count_unlabelled", "calibrate"}

SETTINGS = {
    "strategy": "lgaffs",
    "population_size": 6,
    "generations": 2,
    "tournament_size": 3,
    "min_p": 0.2,
    "max_p": 0.7,
    "crossover_probability": 0.6,
    "mutation_probability": 0.15,
    "epsilon": 0.03,
    "fair_win_epsilon": 2,
    "fair_rank_epsilon": 0.5,
    "max_evaluations": 11,
    "priority": ["fnr_balance"],
    "measures": ["fpr_balance", "fnr_balance"],
    "accuracy_tolerance": 0.05,
    "folds": 2,
    "learner": "sklearn-forest",
    "n_trees": 2,
    "min_samples_leaf": 3,
    "cutoff": "prior",
    "coding": "integer",
    "scale_neighbours": False,
    "approval_rate": 0.6,
}


def part_of(current, released):
    return {key: current.get(key, "missing") for key in released}


def each_released(part):
    pairs = [(release, name) for release, found in RELEASES.items() for name in found[part]]
    return pytest.mark.parametrize(("release", "name"), pairs)


@each_released("commands")
def test_a_command_keeps_its_flags_and_arguments(release, name):
    released, current = RELEASES[release]["commands"][name], cases.command_line()[name]
    assert released["flags"].keys() - current["flags"].keys() == set()
    for spelling, now in current["flags"].items():
        then = released["flags"].get(spelling, now | {"required": False})
        assert now["takes_value"] == then["takes_value"], spelling
        assert now["repeats"] >= then["repeats"], spelling
        assert now["required"] <= then["required"], spelling
    count = len(released["arguments"])
    for then, now in zip(released["arguments"], current["arguments"][:count], strict=True):
        assert now["values"] == then["values"]
        assert now["required"] <= then["required"]
    assert not any(added["required"] for added in current["arguments"][count:])


@pytest.mark.parametrize("flag", ["--help", "-h"])
@pytest.mark.parametrize("name", RELEASES["ebba242"]["commands"])
def test_a_command_has_help(name, flag):
    ran = cases.command(f"{name.removeprefix('fairsift')} {flag}")
    assert (ran.status, "Usage" in ran.out) == (0, True)


def test_the_package_runs_as_a_program():
    shown = subprocess.check_output([sys.executable, "-m", "fairsift", "--version"], text=True)
    assert shown.split() == ["fairsift", fairsift.__version__]


@pytest.mark.parametrize("strategy", cases.STRATEGIES)
def test_a_strategy_keeps_its_defaults(strategy):
    released = RELEASED["defaults"][strategy]
    assert part_of(cases.document(cases.DEFAULTS[strategy])["settings"], released) == released


def test_the_default_strategy_and_share_of_held_out_rows():
    result = cases.document(f"select {cases.LOANS} --time-limit 0")
    assert result["settings"]["strategy"] == "surrogate"
    assert (result["rows"]["search"], result["rows"]["holdout"]) == (280, 120)


def test_importance_keeps_its_defaults():
    result, released = cases.document(cases.DEFAULT_IMPORTANCE), RELEASED["importance"]
    assert result["method"] == "permutation"
    assert part_of(result["settings"], released) == released


def test_each_flag_of_a_search_sets_what_it_did():
    result = cases.document(
        f"select {cases.PUPILS.replace('favourable', 'favorable')} {cases.GENETIC} {cases.LEARNER} "
        f"{cases.PREFERENCES} --strategy lgaffs --population 6 --generations 2 --folds 2 --trees 2 "
        "--max-evaluations 11 --learner sklearn-forest --unscaled-neighbours --approval-rate 0.6"
    )
    assert part_of(result["settings"], SETTINGS) == SETTINGS


def test_select_takes_every_setting_as_a_keyword():
    assert SETTINGS.keys() == RELEASED["defaults"]["lgaffs"].keys()
    assert part_of(cases.select(**SETTINGS).to_dict()["settings"], SETTINGS) == SETTINGS


@pytest.mark.parametrize("release", RELEASES)
def test_the_public_names_stay(release):
    names = RELEASES[release]["names"]
    assert [n for n in names if n not in fairsift.__all__] == []
    assert [n for n in names if not hasattr(fairsift, n)] == []
    assert issubclass(fairsift.InputError, fairsift.FairsiftError)
    assert issubclass(fairsift.InputError, ValueError)
    assert issubclass(fairsift.FairsiftWarning, UserWarning)


@each_released("callables")
def test_a_function_keeps_its_arguments(release, name):
    released, current = RELEASES[release]["callables"][name], cases.parameters(name)
    for argument in CHECKED_BY_BEHAVIOUR & released.keys() & current.keys():
        if current[argument]["default"] == "None":
            current[argument]["default"] = released[argument]["default"]
    for argument in released.keys() & current.keys():
        if released[argument]["default"] is None:
            current[argument]["default"] = None  # What was required may become optional.
    assert part_of(current, released) == released
    assert [a for a in current.keys() - released.keys() if current[a]["default"] is None] == []


def test_the_selector_searches_at_the_papers_size_by_default():
    steps = []
    selector = fairsift.FairFeatureSelector(
        sensitive="group=B",
        pos_label="yes",
        n_estimators=2,
        random_state=0,
        callback=lambda step: steps.append(step) or True,
    )
    by_default = selector.fit(*cases.loans()).cv_results_["features"]
    selector.set_params(strategy="lgaffs", population_size=100, generations=50)
    assert selector.fit(*cases.loans()).cv_results_["features"] == by_default
    assert [(step.step, step.most_steps) for step in steps] == [(1, 50), (1, 50)]


def test_what_a_caller_is_handed_keeps_its_attributes():
    objects = second.public_objects()
    for released in RELEASES.values():
        for name, attributes in released["attributes"].items():
            assert [each for each in attributes if not hasattr(objects[name], each)] == [], name
    assert "<iframe" in objects["Review"]._repr_html_()
    assert "<iframe" in objects["Result"]._repr_html_()
    assert objects["ImportanceResult"]._repr_png_().startswith(b"\x89PNG")


def test_a_study_file_takes_every_key():
    pl.read_csv("pupils.csv").write_excel("pupils.xlsx", worksheet="marks")
    first, later = (
        hashlib.sha256(Path(name).read_bytes()).hexdigest() for name in ("loans.csv", "later.csv")
    )
    settings = "\n".join(
        f"{key} = {str(value).lower() if isinstance(value, bool) else repr(value)}"
        for key, value in SETTINGS.items()
    )
    learner = 'learner = "forest", n_trees = 3, min_samples_leaf = 2, cutoff = "prior"'
    learner += ', coding = "integer", approval_rate = 0.5'
    Path("every.toml").write_text(f"""
        format_version = 1
        title = "Every key"
        seed = 3
        outer_folds = 2
        keep_sensitive = true
        scale_neighbours = false
        comparisons = [{{ method = "mine", against = "all-features" }}]
        judge = {{ {learner} }}

        [methods]
        all-features = {{ {learner} }}

        [methods.mine]
        {settings}

        [datasets.loans]
        note = "Generated."
        file = "loans.csv"
        url = "https://example.invalid/loans.csv"
        sha256 = "{first}"
        test = {{ file = "later.csv", url = "https://example.invalid/l.csv", sha256 = "{later}" }}
        target = "repaid"
        favourable = "yes"
        sensitive = ["group=B"]
        exclude = ["score", "decision"]
        require = ["cards"]
        max_features = 3
        weight = "weight"
        person = "customer"

        [datasets.loans.read]
        separator = ","
        decimal = "."
        day_first = true
        encoding = "utf-8"
        header = true
        skip = 0
        missing = ["travel"]
        kinds = {{ cards = "categorical" }}

        [datasets.pupils]
        file = "pupils.xlsx"
        read.sheet = "marks"
        target = "mark"
        favourable = ">=10"
        sensitive = "school"
        first_folds = 1
    """)
    # With --data-dir, nothing is downloaded.
    study = cases.document("study every.toml --data-dir .")
    released = {"seed": 3, "outer_folds": 2, "keep_sensitive": True, "scale_neighbours": False}
    assert part_of(study["settings"], released) == released
    assert (study["title"], study["complete"]) == ("Every key", True)
    assert [pair["folds"] for pair in study["pairs"]] == [[1], [1]]
    kept = study["pairs"][0]["methods"]["mine"]["folds"][0]["selected"]
    assert "cards" in kept
    assert len(kept) <= 3
    assert Path("every-study", "study.json").is_file()

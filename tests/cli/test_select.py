import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest

ROLES = ("--target", "repaid", "--favourable", "yes", "--sensitive", "group=B")
SMALL = ("--population", 6, "--generations", 2, "--trees", 5)
SCORES = ["gmean", "discrimination_score", "consistency", "fpr_balance", "fnr_balance"]
SAMPLES = Path(__file__).parents[1] / "samples"


@pytest.fixture
def select(fairsift, saved, loans):
    def call(*flags, frame=loans, seed=("--seed", 0)):
        return fairsift("select", saved(frame), *ROLES, *SMALL, *seed, *flags)

    return call


def test_the_document_accounts_for_every_column_in_the_files_order(select, loans, tmp_path):
    flags = "--exclude", "purpose", "--require", "channel", "--max-features", 3
    document = select("--json", "--out", tmp_path / "run", *flags).document
    assert document["excluded"] == ["purpose", "group"]
    candidates = [c for c in loans.columns if c not in ("purpose", "group", "repaid")]
    assert document["dropped"] == [c for c in candidates if c not in document["selected"]]
    assert document["selected"][-1] == "channel"
    assert len(document["selected"]) <= 3
    assert document["rows"] == {"search": 280, "holdout": 120}
    for side in "search", "holdout":
        assert list(document[side]["selected"]) == SCORES
        assert 0.6 < document[side]["all_features"]["gmean"] < 0.9
    assert json.loads((tmp_path / "run" / "result.json").read_text()) == document


def test_the_document_keeps_every_key_of_the_format_1_sample(select):
    def keys(value):
        items = value.items() if isinstance(value, dict) else ()
        return {path for key, item in items for path in [(key,), *((key, *p) for p in keys(item))]}

    sample = json.loads((SAMPLES / "result-v1.json").read_text())
    assert keys(sample) - keys(select("--json").document) == {("evidence", "holdout", "seeds")}


def test_the_terminal_shows_the_document_and_a_pipe_gets_no_bar(select):
    document, shown = select("--json").document, select()
    assert ", ".join(document["selected"]) in shown.out
    assert f"{document['holdout']['selected']['gmean']:.3f}" in shown.out
    assert "Generation" not in shown.err
    assert "\x1b" not in shown.out + shown.err


def test_names_stay_text_in_the_terminal(select, loans):
    frame = loans.rename({"income": "[red]x[/red]", "channel": ":smile:\x1b[2J"})
    out = select(frame=frame).out
    assert "[red]x[/red]" in out
    assert ":smile:\\x1b[2J" in out
    assert "\x1b" not in out


@pytest.mark.parametrize(
    ("flags", "settings"),
    [
        (("--folds", 4), {"folds": 4}),
        (("--trees", 7, "--leaf-size", 9), {"n_trees": 7, "min_samples_leaf": 9}),
        (("--cutoff", "prior", "--coding", "integer"), {"cutoff": "prior", "coding": "integer"}),
        (("--unscaled-neighbours",), {"scale_neighbours": False}),
        (("--approval-rate", 0.8), {"approval_rate": 0.8}),
        (("--learner", "logistic"), {"learner": "logistic"}),
        (("--holdout", 0.5), {}),
        (("--keep-sensitive",), {}),
        (("--weight", "months_at_address"), {}),
        (("--person", "months_at_address"), {}),
    ],
)
def test_flags_that_change_scores(select, flags, settings):
    plain, changed = select("--json").document, select("--json", *flags).document
    assert changed["settings"] == plain["settings"] | settings
    for side in "search", "holdout":
        assert changed[side] != plain[side] or (side, flags[0]) == ("holdout", "--folds")


def test_every_parameter_of_the_search_can_be_set(select):
    numbers = {
        "tournament_size": 3,
        "min_p": 0.2,
        "max_p": 0.9,
        "crossover_probability": 0.5,
        "mutation_probability": 0.3,
        "epsilon": 0.02,
        "fair_win_epsilon": 2,
        "fair_rank_epsilon": 4,
        "accuracy_tolerance": 0.05,
        "max_evaluations": 9,
    }
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in numbers.items()]
    wishes = "--measures", "consistency,fnr_balance", "--priority", "fnr_balance"
    settings = select("--json", *flags, *wishes).document["settings"]
    assert {name: settings[name] for name in numbers} == numbers
    assert settings["measures"] == ["consistency", "fnr_balance"]
    assert settings["priority"] == ["fnr_balance"]


def test_nothing_in_a_test_file_changes_the_search(select, saved, loans):
    train, test = loans[:300], loans[300:]
    strange = test.with_columns(
        repaid=pl.col("repaid").shuffle(0),
        purpose=pl.Series([f"a new purpose {i % 30}" for i in range(100)]),
        income=pl.col("income") * 50,
    ).select(loans.columns[::-1])
    first, second = (
        select("--json", "--test", saved(rows, "test.csv"), frame=train).document
        for rows in (test, strange)
    )
    assert first["rows"] == {"search": 300, "holdout": 100}
    assert all(first[key] == second[key] for key in ("selected", "search", "evaluations"))
    assert first["holdout"] != second["holdout"]


def test_a_test_file_needs_only_the_columns_in_use(select, saved, loans):
    test = saved(loans[300:].drop("purpose"), "test.csv")
    assert select("--test", test, "--exclude", "purpose").status == 0
    refused = select("--test", test)
    assert refused.status == 2
    assert "purpose" in refused.err


def test_a_person_in_both_files_is_reported(select, saved, loans):
    frame = loans.with_columns(id=np.arange(400) % 390)
    flags = "--json", "--person", "id", "--test", saved(frame[300:], "test.csv")
    warnings = select(*flags, frame=frame[:300]).document["warnings"]
    assert any(w["code"] == "shared_person" and w["message"].startswith("10 ") for w in warnings)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--exclude", "incme"), "Did you mean 'income'"),
        (("--favourable", "maybe"), "'maybe' does not occur"),
        (("--target", "purpose", "--favourable", "car"), "4 values"),
        (("--sensitive", "income<0"), "is empty"),
        (("--strategy", "lgafs"), "Did you mean 'lgaffs'"),
        (("--learner", "forrest"), "Did you mean 'forest'"),
        (("--folds", 1), "folds"),
        (("--folds", 300), "too few rows"),
        (("--holdout", 1), "between 0 and 1"),
        (("--approval-rate", 70), "approval rate"),
        (("--seed", -1), "seed"),
        (("--jobs", 0), "jobs"),
        (("--time-limit", -1), "time limit"),
        (("--population", 1), "population"),
        (("--test", "absent.csv"), "absent.csv"),
        (("--test", "a.csv", "--holdout", 0.2), "only one"),
    ],
)
def test_bad_flags_get_one_message_and_status_2(select, flags, message):
    status, out, err = select("--json", *flags)
    assert (status, out, err.count("Error: ")) == (2, "", 1)
    assert message in err


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda loans: loans.with_columns(repaid=pl.lit("yes")), "only the value 'yes'"),
        (lambda loans: loans.unique(["repaid", "group"]), "too few rows"),
        (lambda loans: loans.select("repaid", "group"), "No candidate columns"),
        (lambda loans: loans.clear(), "loans.csv"),
        (lambda loans: pl.DataFrame(), "loans.csv"),
    ],
)
def test_bad_tables_get_one_message_and_status_2(select, loans, change, message):
    status, out, err = select(frame=change(loans))
    assert (status, out, err.count("Error: ")) == (2, "", 1)
    assert message in err


def test_a_drawn_seed_is_recorded_and_the_same_command_replays(select, tmp_path):
    first, second = (select("--json", "--out", tmp_path / "run", seed=()) for _ in range(2))
    assert first.document == second.document
    assert (
        f"{pl.read_csv(tmp_path / 'run' / 'subsets.csv').height} scores came from its log"
        in second.err
    )
    assert select("--json", seed=("--seed", first.document["seed"])).document == first.document


@pytest.mark.parametrize(
    ("flags", "changed"),
    [
        (("--seed", 1), "seed, which was 0"),
        (("--trees", 6), "learner"),
        (("--favourable", "no"), "different problem"),
        (("--exclude", "income"), "candidate columns"),
        (("--max-features", 2), "most columns"),
        (("--holdout", 0.4), "held-out rows"),
        ((), "changed: data"),
    ],
)
def test_another_problem_is_refused_and_nothing_overwritten(
    select, loans, tmp_path, flags, changed
):
    out = tmp_path / "run"
    select("--out", out)
    before = {path: path.read_bytes() for path in out.iterdir()}
    if not flags:
        loans[5, "income"] = 1
    refused = select("--out", out, *flags)
    assert refused.status == 2
    assert changed in refused.err
    assert {path: path.read_bytes() for path in out.iterdir()} == before


def test_files_that_are_not_the_runs_own_are_left_alone(select, tmp_path):
    (tmp_path / "result.json").write_text("mine")
    for out in tmp_path, tmp_path / "result.json", tmp_path / "loans.csv":
        assert select("--out", out).status == 2
    assert (tmp_path / "result.json").read_text() == "mine"
    assert select("--out", tmp_path / "new", "--exclude", "absent").status == 2
    assert not (tmp_path / "new").exists()


def test_a_time_limit_ends_with_status_0_and_the_run_can_carry_on(select, tmp_path):
    flags = "--json", "--out", tmp_path / "run", "--generations", 6
    stopped = select(*flags, "--time-limit", 0).document
    assert (stopped["interrupted"], stopped["stopped"]) == (True, "time_limit")
    assert stopped["holdout"]["selected"]["gmean"] is not None
    assert select(*flags).document == select("--json", "--generations", 6).document


def test_the_demo_says_that_it_is_synthetic_and_what_to_run_next(fairsift):
    status, out, _ = fairsift("demo", "--rows", 300)
    assert status == 0
    assert all(text in out for text in ("synthetic", "Model: ", "fairsift select "))


def test_version_and_completion(fairsift, monkeypatch):
    assert fairsift("--version").out.startswith("fairsift 0.")
    monkeypatch.setenv("_FAIRSIFT_COMPLETE", "complete_bash")
    monkeypatch.setenv("COMP_WORDS", "fairsift select a.csv --strategy fa")
    monkeypatch.setenv("COMP_CWORD", "4")
    assert fairsift().out.split() == ["fair-forward"]


def test_heavy_libraries_are_not_imported_before_they_are_needed(saved, loans):
    script = """
import sys
from fairsift._cli.main import run
assert run(["select", "--help"]) == 0
assert not {"numpy", "polars", "numba"} & set(sys.modules)
from fairsift._search import run as driver
def stop(self, controls):
    sys.exit(len({"sklearn", "pandas", "matplotlib", "scipy.stats"} & set(sys.modules)) or 77)
driver.Search.run = stop
sys.exit(run(sys.argv[1:]))
"""
    command = [sys.executable, "-c", script, "select", saved(loans), *ROLES]
    assert subprocess.run(command, capture_output=True).returncode == 77


def test_a_whole_run_with_our_forest_imports_no_scikit_learn(saved, loans, tmp_path):
    script = """
import runpy, sys
try:
    runpy.run_module("fairsift", run_name="__main__")
finally:
    assert "sklearn" not in sys.modules
"""
    flags = ["--generations=1", "--out", tmp_path / "run"]
    subprocess.run(
        [sys.executable, "-c", script, "select", saved(loans), *ROLES, *flags], check=True
    )


def test_test_rows_that_were_searched_are_reported(select, saved, loans):
    def codes(train, test):
        document = select("--json", "--test", saved(test, "test.csv"), frame=train).document
        return [warning["code"] for warning in document["warnings"]]

    assert "shared_rows" in codes(loans, loans[:100])
    assert "shared_rows" not in codes(loans[:300], loans[300:])
    # Few different rows repeat by their nature.
    coarse = loans.select("repaid", "group", "purpose", pl.col("income") > loans["income"].median())
    assert "shared_rows" not in codes(coarse[:300], coarse[300:])


def test_standard_input_is_not_read_twice(fairsift):
    roles = "--target", "y", "--favourable", 1, "--sensitive", "g"
    refused = fairsift("select", "-", *roles, "--test", "-")
    assert (refused.status, "only once" in refused.err) == (2, True)


def test_the_table_of_subsets_counts_steps_from_1(select, tmp_path):
    select(
        "--strategy",
        "surrogate",
        "--sensitive",
        "income<42000",
        "--generations",
        3,
        "--out",
        tmp_path / "run",
    )
    tried = pl.read_csv(tmp_path / "run" / "subsets.csv")
    assert (set(tried["step"]), set(tried["repeat"])) == ({1, 2, 3}, {0, 1, 2})


def test_a_refused_change_of_strategy_is_explained(select, tmp_path):
    assert select("--out", tmp_path / "run").status == 0
    refused = select("--out", tmp_path / "run", "--strategy", "lgaffs")
    assert (refused.status, "a strategy sets" in refused.err) == (2, True)


def test_requiring_a_sensitive_column_names_the_flag_that_allows_it(select):
    assert "--keep-sensitive" in select("--require", "group").err
    assert (
        "group" in select("--require", "group", "--keep-sensitive", "--json").document["selected"]
    )


def test_unseen_characters_in_a_name_are_spelt_out_in_the_page(select, loans, tmp_path):
    select("--out", tmp_path / "run", frame=loans.rename({"income": "in\x1b[0m\u202ecome"}))
    page = (tmp_path / "run" / "report.html").read_text(encoding="utf-8")
    assert r"in\x1b[0m\u202ecome" in page
    assert not {"\x1b", "\u202e"} & set(page)

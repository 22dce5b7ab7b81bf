"""The evidence as users meet it: through `fairsift.select` and the commands."""

import csv
import json
import shlex
import subprocess
import sys
from html import unescape
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import fairsift
from tests.support.command import run_command
from tests.support.internals import evidence as stages
from tests.support.internals import limits
from tests.support.tables import lending_frame

pytestmark = pytest.mark.filterwarnings("ignore::fairsift.FairsiftWarning")

ROLES = {"target": "repaid", "favourable": "yes", "sensitive": "group=B"}
QUICK = {"strategy": "lgaffs", "population_size": 6, "generations": 2, "n_trees": 10, "seed": 0}
FLAGS = (
    "--target repaid --favourable yes --sensitive group=B "
    "--strategy lgaffs --population 6 --generations 2 --trees 10"
)


def select(data, **options):
    return fairsift.select(data, **(ROLES | QUICK | options))


def warned(document):
    return {(warning["code"], warning["column"]) for warning in document["warnings"]}


@pytest.fixture
def loans():
    return lending_frame(500)


@pytest.fixture
def command(tmp_path, monkeypatch, loans):
    monkeypatch.chdir(tmp_path)
    loans.with_row_index("id").write_csv("loans.csv")

    def call(line, status=0):
        ran = run_command(*shlex.split(line))
        assert ran.status == status, ran.err
        return ran

    return call


def test_python_and_the_command_give_one_document(command):
    printed = command(f"select loans.csv {FLAGS} --seed 0 --jobs 1 --json").out
    result = select("loans.csv", jobs=3)
    assert result.to_dict() == json.loads(printed)
    assert result.text in repr(result)
    assert result.to_html() in unescape(result._repr_html_())


def test_held_out_labels_never_change_the_selection(loans):
    train, test = loans[:350], loans[350:]
    # Under the new labels, this column would look like a leak in the held-out rows.
    relabelled = test.with_columns(
        repaid=pl.when(pl.col("months_at_address") > 120)
        .then(pl.lit("yes"))
        .otherwise(pl.lit("no"))
    )
    first, second = (select(train, test=rows).to_dict() for rows in (test, relabelled))
    for key in "selected", "excluded", "search", "evaluations", "warnings":
        assert first[key] == second[key]
    assert first["holdout"] != second["holdout"]


def test_useless_columns_are_left_out_unless_required(loans):
    loans = loans.with_row_index("row").with_columns(one=1, paid_up=pl.col("repaid") == "yes")
    document = select(loans).to_dict()
    assert document["excluded"] == ["row", "group", "one"]
    assert {("identifier", "row"), ("constant", "one"), ("leak", "paid_up")} <= warned(document)
    assert "row" in select(loans, require="row").selected
    with pytest.raises(fairsift.InputError, match="No column is left"):
        select(loans.select("row", "one", "group", "repaid"))


def test_too_many_categories_are_refused_but_not_in_an_id(loans, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LEVELS", 3)
    with pytest.raises(fairsift.InputError, match="'purpose' has 4 categories"):
        select(loans)
    named = loans.with_columns(ref=pl.format("C{}", pl.int_range(pl.len())))
    assert "ref" in select(named, exclude="purpose").to_dict()["excluded"]


def test_the_selector_leaves_out_ids_and_constants(loans):
    features = loans.drop("repaid").with_row_index("row").with_columns(one=1)
    selector = fairsift.FairFeatureSelector(
        sensitive="group", pos_label="yes", population_size=6, generations=2, n_estimators=10
    )
    with pytest.warns(fairsift.FairsiftWarning, match="row id"):
        selector.fit(features, loans["repaid"])
    assert not {"row", "one"} & {name for each in selector.cv_results_["features"] for name in each}


def test_keeping_every_column_is_no_change(loans):
    result = select(loans.select("income", "group", "repaid"))
    document = result.to_dict()
    assert (result.outcome, result.dropped) == ("no_reliable_change", [])
    assert document["holdout"]["selected"] == document["holdout"]["all_features"]
    assert "changed nothing" in result.to_html()
    assert "in approval rate remains" in result.text


def test_the_verdict_is_taken_at_a_requested_rate(loans):
    result = select(loans, approval_rate=0.8)
    document = result.to_dict()
    requested = document["evidence"]["holdout"]["requested_rate"]
    assert requested["approval_rate"]["selected"]["value"] == pytest.approx(0.8)
    fixed = document["evidence"]["holdout"]["fixed_cutoffs"]
    approved = result.holdout_scores()["selected_decision"].mean()
    assert fixed["approval_rate"]["selected"]["value"] == pytest.approx(approved)
    gmean = fixed["scores"]["gmean"]["selected"]["value"]
    assert document["holdout"]["selected"]["gmean"] == gmean


def test_a_kept_sensitive_column_comes_first_and_a_kept_proxy_is_named(loans):
    result = select(loans, keep_sensitive=True, require=["group", "area_score"])
    assert result.text.startswith("This model is given the sensitive column 'group'")
    assert "keeps a strong proxy: 'area_score' for 'group=B'" in result.text
    assert result.text.rsplit(". ", 1)[1].startswith("Next, ")


def test_weights_are_owned_up_to_and_the_frontier_has_intervals():
    rng = np.random.default_rng(0)
    in_b, (merit, other, luck) = rng.random(4_000) < 0.4, rng.standard_normal((3, 4_000))
    repaid = merit + other - in_b + luck > 0
    data = pl.DataFrame({"merit": merit, "other": other - 1.5 * in_b, "b": in_b, "repaid": repaid})
    result = fairsift.select(
        data,
        target="repaid",
        favourable=True,
        sensitive="b",
        learner="logistic",
        vary="weights",
        objective="impact-ratio",
        accuracy="auc",
        seed=0,
        accuracy_tolerance=0.03,
        max_evaluations=30,
    )
    document = result.to_dict()
    assert "the lowest adverse impact ratio for 'b' rose" in result.text
    assert "Accuracy (AUC)" in result.text
    assert "were used in training" in result.text
    assert "The probabilities no longer hold for" in result.text
    assert ("calibration", "b") in warned(document)
    assert document["evidence"]["frontier"]
    for entry in document["evidence"]["frontier"]:
        gmean = entry["figures"]["gmean"]
        assert gmean["selected"]["value"] == pytest.approx(entry["holdout"]["selected"]["gmean"])
        assert gmean["change"]["low"] <= gmean["change"]["value"] <= gmean["change"]["high"]


def test_what_the_refit_did_is_told_apart(loans):
    document = select(loans, current_score="credit_score", approval_rate=0.5).to_dict()
    refit = document["evidence"]["refit"]["holdout"]["summary"]["mean_gap"]["selected"]["value"]
    (note,) = (note for note in document["verdict"]["notes"] if note.startswith("Refitting"))
    assert f"to {refit:.3f}" in note
    calibration = document["evidence"]["holdout"]["calibration"]
    assert {each["predicted"]["baseline"]["value"] for each in calibration} == {None}


def test_proxies_and_column_effects_point_at_the_planted_proxy():
    loans = lending_frame(3_000)
    marked = loans.with_columns(area_score=pl.col("area_score") - 60 * (pl.col("group") == "B"))
    kept = ["income", "credit_score", "debt_ratio"]
    evidence = select(marked, require=kept, max_features=3, n_trees=30).to_dict()["evidence"]
    (audit,) = evidence["proxies"]
    assert (audit["columns"][0]["name"], audit["columns"][0]["kept"]) == ("area_score", False)
    assert audit["auc"]["all_features"]["low"] > 0.9
    assert audit["auc"]["selected"]["value"] < 0.58
    effects = {effect["name"]: effect for effect in evidence["column_effects"]}
    assert effects["credit_score"]["gmean"]["value"] > 0.01
    assert abs(effects["channel"]["gmean"]["value"]) < 0.04


def test_repeated_searches_resume_to_the_same_answer(command, tmp_path):
    line = f"select loans.csv {FLAGS} --outer-folds 3 --placebos 2 --out run"
    shown = command(line).out
    assert "Over 3 outer folds" in shown
    assert "Placebo: against 2 searches" in shown
    names = "result.json", "report.html", "subsets.csv"
    first = [(tmp_path / "run" / name).read_bytes() for name in names]
    command(line)
    assert [(tmp_path / "run" / name).read_bytes() for name in names] == first
    evidence = json.loads(first[0])["evidence"]
    assert evidence["outer"]["holdout"]["rows"] == 500
    assert "id" not in evidence["outer"]["times_chosen"]
    assert 1 <= max(evidence["outer"]["times_chosen"].values()) <= 3
    placebo = evidence["placebo"]
    as_good = sum(each["search"] >= placebo["real"]["search"] for each in placebo["shuffled"])
    assert placebo["search_p_value"] == pytest.approx((1 + as_good) / 3)


def test_the_reports_command_replays_the_run_and_the_csv_lists_it(command, tmp_path):
    document = json.loads(command(f"select loans.csv {FLAGS} --json --out run").out)
    page = (tmp_path / "run/report.html").read_text("utf-8")
    replay = unescape(page.split("<pre>fairsift ")[1].split("</pre>")[0])
    assert json.loads(command(f"{replay} --json --out again").out) == document
    rows = list(csv.DictReader((tmp_path / "run/subsets.csv").read_text().splitlines()))
    assert len({row["columns"] for row in rows}) == document["evaluations"]
    chosen = next(row for row in rows if row["selected"] == "1")
    assert json.loads(chosen["columns"]) == document["selected"]
    points = np.array([[float(row["gmean"]), -float(row["mean_gap"])] for row in rows])
    beaten = [((points >= p).all(axis=1) & (points > p).any(axis=1)).any() for p in points]
    assert [row["on_frontier"] == "0" for row in rows] == beaten


@pytest.mark.parametrize(("stage", "judged"), [("judged", False), ("column_effects", True)])
def test_ctrl_c_during_the_evidence_keeps_what_is_ready(command, monkeypatch, stage, judged):
    def interrupted(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(stages, stage, interrupted)
    document = json.loads(command(f"select loans.csv {FLAGS} --json --out run", status=130).out)
    assert document["interrupted"]
    assert document["selected"]
    assert (document["evidence"]["holdout"] is not None) == judged


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"generation": 3}, "Did you mean 'generations'"),
        ({"outer_folds": 1}, "outer folds"),
        ({"outer_folds": 400}, "too few rows"),
        ({"placebos": -1}, "placebos"),
        ({"sensitive": []}, "sensitive must name"),
        ({"test": "t.csv", "holdout": 0.2}, "Give only one"),
    ],
)
def test_bad_arguments(loans, options, words):
    with pytest.raises(fairsift.InputError, match=words):
        select(loans, **options)


def test_inspect(command):
    document = json.loads(command("inspect loans.csv --target repaid --json").out)
    assert document["rows"] == 500
    assert document["columns"][0] == {
        "name": "id",
        "kind": "numeric",
        "missing": 0,
        "distinct": 500,
    }
    assert warned(document) == {("identifier", "id")}
    assert "can detect a gap" in command("inspect loans.csv --sensitive group").out
    assert "Did you mean 'repaid'" in command("inspect loans.csv --target repayd", status=2).err


def test_apply_needs_only_the_kept_columns_and_changes_no_value(command, tmp_path):
    command(f"select loans.csv {FLAGS} --require income --max-features 1 --out run")
    (tmp_path / "new.csv").write_text("other,income,ref\nx,1.50,007\ny,,=1+1\n")
    command("apply run new.csv --out kept.csv --carry ref")
    assert (tmp_path / "kept.csv").read_text() == "ref,income\n007,1.50\n'=1+1,\n"
    (tmp_path / "lacking.csv").write_text("other,ref\n1,2\n")
    assert "'income'" in command("apply run lacking.csv --out no.csv", status=2).err
    assert "overwritten" in command("apply run new.csv --out new.csv", status=2).err
    assert "overwritten" in command("apply run new.csv --out run/subsets.csv", status=2).err
    assert "cannot be read" in command("apply nowhere new.csv --out no.csv", status=2).err
    for text, words in ("[1", "damaged"), ("{}", "damaged"), ('{"format_version": 9}', "Upgrade"):
        (tmp_path / "run/result.json").write_text(text)
        assert words in command("apply run new.csv --out no.csv", status=2).err
    assert not (tmp_path / "no.csv").exists()


def test_audit_has_intervals_and_intersections(command):
    line = (
        "audit loans.csv --target repaid --favourable yes --sensitive group --sensitive channel "
        "--prediction credit_score --approval-rate 0.5"
    )
    document = json.loads(command(f"{line} --json").out)
    for name, score in document["scores"].items():
        assert document["intervals"][name]["low"] < score <= document["intervals"][name]["high"]
    assert (len(document["groups"]), len(document["intersections"])) == (5, 6)
    assert sum(group["rows"] for group in document["intersections"]) == 500
    first = document["groups"][0]
    assert first["intervals"]["fpr"]["low"] < first["fpr"] < first["intervals"]["fpr"]["high"]
    assert 600 < first["mean_score"] < 700
    assert "A & branch" in command(line).out


def test_a_default_run_imports_nothing_heavy_for_its_evidence(command):
    """With --out it draws a page, and stores its models as scikit-learn's classifiers."""
    script = """
import runpy, sys
try:
    runpy.run_module("fairsift", run_name="__main__")
finally:
    assert not {"matplotlib", "sklearn", "scipy.stats"} & set(sys.modules)
"""
    arguments = f"select loans.csv {FLAGS}".split()
    subprocess.run([sys.executable, "-c", script, *arguments], check=True, capture_output=True)


def test_apply_reads_the_stored_sample(command, tmp_path):
    sample = Path(__file__).parents[1] / "samples" / "result-v1.json"
    command(f"apply {shlex.quote(str(sample))} loans.csv --out kept.csv")
    assert pl.read_csv(tmp_path / "kept.csv").columns == json.loads(sample.read_text())["selected"]


def test_a_columns_effect_in_a_linear_model_is_that_of_fixing_it_at_its_mean():
    loans = lending_frame(3_000).drop("purpose", "channel")
    inputs = loans.drop("group", "repaid").columns
    result = select(loans, learner="logistic", require=inputs, n_trees=None)
    scores = result.holdout_scores()
    rows, is_b = loans[scores["row"]], (loans["group"][scores["row"]] == "B").to_numpy()
    mean = (
        loans.with_row_index()
        .filter(~pl.col("index").is_in(scores["row"].implode()))["area_score"]
        .mean()
    )
    without = result.model.predict_proba(rows.with_columns(area_score=mean))[:, 1]
    own = scores["selected_decision"].to_numpy()
    approved = without > np.quantile(without, 1 - own.mean())
    before, after = (abs(each[is_b].mean() - each[~is_b].mean()) for each in (own, approved))
    effects = {each["name"]: each for each in result.to_dict()["evidence"]["column_effects"]}
    found = effects["area_score"]["gaps"]["discrimination_score"]["value"]
    assert found == pytest.approx(before - after, abs=0.003)
    assert found > 0.02

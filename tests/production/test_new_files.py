"""Files of new rows, as `predict` and `check` read them."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fairsift
from tests.production.loans import COLUMNS, loans, whole_model
from tests.support.command import run_command


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files") / "run"
    whole_model(loans().eval("income = 1000 * income").round(), out=folder)
    return folder


@pytest.fixture
def rows():
    return loans(40, 1).eval("income = 1000 * income").round({"income": 0, "debt": 2, "area": 2})


def predicted(run, text, *flags, out="out.csv"):
    Path("new.csv").write_text(text)
    ran = run_command("predict", run, "new.csv", "--out", out, "--carry", "id", *flags)
    assert ran.status == 0, ran.err
    if out.endswith(".parquet"):
        return pd.read_parquet(out)
    return pd.read_csv(out, sep=None, engine="python", dtype={"id": str})


def scores(run, rows):
    return fairsift.load_result(run).model.predict_proba(rows)[:, 1]


@pytest.mark.parametrize("out", ["out.csv", "out.parquet"])
def test_a_line_that_is_no_applicant_keeps_its_place_and_gets_no_decision(run, rows, out):
    header, *lines = rows.to_csv(index=False).splitlines()
    empty = "," * header.count(",")
    lines = [empty, *lines[:5], empty, *lines[5:9], header, *lines[9:], empty]
    found = predicted(run, "\n".join([header, *lines]) + "\n", out=out)
    is_applicant = ~np.isin(lines, [empty, header])
    assert_array_equal(found["decision"].notna(), is_applicant)
    assert found["id"][is_applicant].tolist() == rows["id"].tolist()
    assert_allclose(found["score"][is_applicant], scores(run, rows))


def test_the_decimal_mark_is_the_files_own(run, rows):
    grouped = rows.assign(income=[f"{each:,.0f}".replace(",", ".") for each in rows["income"]])
    found = predicted(run, grouped.to_csv(index=False, sep=";", decimal=","))
    assert_allclose(found["score"], scores(run, rows))


@pytest.mark.parametrize("command", ["predict", "check"])
def test_one_cell_with_another_mark_does_not_change_how_the_others_are_read(run, rows, command):
    rows["income"] = [f"{each:,.0f}" for each in rows["income"]]
    rows.loc[7, "income"] = "78,5"
    rows.to_csv("new.csv", index=False)
    ran = run_command(command, run, "new.csv", "--out", "out.csv")
    assert (ran.status, Path("out.csv").exists()) == (2, False)
    assert "In line 9, 'income' holds '78,5'" in " ".join(ran.err.split())


def test_a_word_may_be_declared_missing(run, rows):
    worded = rows.assign(debt=rows["debt"].astype(object).fillna("tbc"))
    found = predicted(run, worded.to_csv(index=False), "--missing", "tbc")
    assert rows["debt"].isna().any()
    assert_allclose(found["score"], scores(run, rows))


def test_a_check_reads_only_the_rows_that_it_is_about(run, rows):
    rows = loans(300, 1).astype({"debt": object}).assign(book=["ours"] * 299 + ["theirs"])
    rows.loc[299, "debt"] = "78*"
    result = fairsift.load_result(run)
    assert result.check(rows, where="book=ours").to_dict()["rows"] == 299
    with pytest.raises(fairsift.InputError, match=r"In row 300, 'debt' holds '78\*'"):
        result.check(rows)


@pytest.mark.parametrize("command", ["predict", "check"])
def test_a_column_that_is_there_twice_is_refused_if_the_model_reads_it(run, rows, command):
    for name, status in ("old", 0), ("debt", 2):
        pd.concat([rows, rows[name]], axis=1).to_csv("new.csv", index=False)
        ran = run_command(command, run, "new.csv", "--out", f"{name}.csv")
        assert ran.status == status
    assert "more than one column named 'debt'" in " ".join(ran.err.split())


def test_dates_keep_the_order_of_training_or_else_take_the_files(rows):
    def dated(table, form):
        days = pd.Timestamp("2020-01-01") + pd.to_timedelta(table["income"].rank() % 300, "D")
        return table.assign(area=days.dt.strftime(form))

    for form in "%Y-%m-%d", "%d/%m/%Y":
        dated(loans(), form).to_csv("train.csv", index=False)
        run = f"run {len(form)}{form[1]}"
        wanted = whole_model("train.csv", out=run).model.predict_proba(dated(rows, "%Y-%m-%d"))[
            :, 1
        ]
        assert_allclose(predicted(run, dated(rows, "%d/%m/%Y").to_csv())["score"], wanted)
    american = dated(rows, "%m/%d/%Y")
    assert_allclose(predicted(run, american.to_csv(), "--month-first")["score"], wanted)
    assert run_command("predict", run, "new.csv", "--out", "out.csv").status == 2


def test_a_test_file_in_another_unit_is_refused():
    test = loans(200, 1)
    test.assign(income=[f"{each:.0f} k" for each in test["income"]]).to_csv("test.csv", index=False)
    with pytest.raises(fairsift.InputError, match="'income' is in k, where the first"):
        whole_model(test="test.csv")


def test_what_apply_escaped_scores_as_it_was_written(rows):
    table = loans().replace({"purpose": {"car": "=car", "home": "-home"}})
    result = whole_model(table, out="run")
    table.to_parquet("new.parquet")
    assert (
        run_command("apply", "run", "new.parquet", "--out", "new.csv", "--carry", "id").status == 0
    )
    text, wanted = Path("new.csv").read_text(), result.model.predict_proba(table)[:, 1]
    assert "'=car" in text
    assert_allclose(predicted("run", text)["score"], wanted)
    assert_allclose(result.model.predict_proba(pd.read_csv("new.csv")[COLUMNS])[:, 1], wanted)


def test_a_blank_line_and_a_line_of_units_keep_their_places(run, rows):
    header, *lines = rows.to_csv(index=False).splitlines()
    lines = [
        "-,euro,euro,points,-,points,-,-",
        *lines[:5],
        "",
        "",
        *lines[5:9],
        "# Late.",
        *lines[9:],
    ]
    predicted(run, "\n".join([header, *lines]) + "\n\n")
    firsts = [line.partition(",")[0] for line in Path("out.csv").read_text().splitlines()[1:]]
    assert firsts == [line[:5] if line[:1].isdigit() else "" for line in lines]
    assert len(pd.read_csv("out.csv")) == len(pd.read_csv("new.csv"))


@pytest.mark.parametrize("form", ["points", "three decimals", "workbook"])
def test_a_run_of_decimal_commas_reads_other_files_as_they_are_meant(form):
    table = loans().round({"income": 0, "area": 0, "old": 0, "debt": 3})
    table.to_csv("train.csv", index=False, sep=";", decimal=",", float_format="%g")
    model, new = whole_model("train.csv", out="run").model, table[:100].copy()
    if form != "points":
        new["debt"] = (new["debt"].fillna(30).round() + 0.125).where(new.index % 10 == 0, 31)
    if form == "workbook":
        new.loc[1, "debt"] = 4.5
        new.astype({"debt": object}).replace({"debt": {4.5: "4,5"}}).to_excel(
            "new.xlsx", index=False
        )
    new.to_csv("new.csv", index=False, float_format="%g")
    name = "new.xlsx" if form == "workbook" else "new.csv"
    assert run_command("predict", "run", name, "--out", "out.parquet").status == 0
    assert_allclose(pd.read_parquet("out.parquet")["score"], model.predict_proba(new)[:, 1])


@pytest.mark.parametrize("n_rows", [8, 200])
def test_a_check_reads_the_units_of_its_run(n_rows):
    table = loans().assign(area=[f"{10 + row % 40} months" for row in range(600)])
    table.to_csv("train.csv", index=False)
    later = loans(n_rows, 1).assign(area=table["area"][:n_rows]).drop(columns="repaid")
    assert whole_model("train.csv").check(later).to_dict()["rows"] == n_rows


@pytest.mark.parametrize("suffix", ["sav", "dta"])
def test_a_files_own_codes_for_missing_values_hold_for_new_rows(suffix):
    table = loans().assign(debt=lambda rows: rows["debt"].fillna(-9))
    if suffix == "sav":
        pyreadstat.write_sav(table, "train.sav", missing_ranges={"debt": [{"lo": -9, "hi": -1}]})
    else:
        pyreadstat.write_dta(table, "train.dta", variable_value_labels={"debt": {-9: "Refused"}})
    model = whole_model(f"train.{suffix}", missing=["Refused"] * (suffix == "dta")).model
    assert_allclose(model.predict_proba(table), model.predict_proba(loans()))

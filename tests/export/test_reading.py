"""score.py reads cells as fairsift does, or refuses them."""

import datetime as dt
import runpy

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.export.services import model_of, write

pytestmark = pytest.mark.filterwarnings("ignore::fairsift.FairsiftWarning")


def written(rows, seed):
    """As a spreadsheet might save it."""
    rng = np.random.default_rng(seed)
    income, rate, term, days, noise = rng.normal(size=(5, rows))
    opened = pd.Timestamp("2012-01-01") + pd.to_timedelta((900 * days).round(), "D")
    table = pd.DataFrame(
        {
            "income": [f"${value:,.2f}" for value in 40_000 + 9_000 * income],
            "rate": [f"{value:.1f}%" for value in 12 + 3 * rate],
            "term": [f"{value:.0f} months" for value in 40 + 8 * term],
            "size": [f"{value:.2f}".replace(".", ",") for value in rng.random(rows)],
            "opened": opened.strftime("%d/%m/%Y"),
            "children": rng.choice([0, 1, 2, 3, -999], rows),
            "cover": rng.choice(["None", "Basic", "Full", "refused", ""], rows),
            "branch": rng.choice(["007", "012", "100"], rows),
            "insured": rng.choice(["True", "False"], rows),
            "sex": rng.choice(["F", "M"], rows),
            "outcome": np.where(income - rate + days + noise > 0, "accepted", "declined"),
        }
    )
    table.loc[::17, ["income", "opened"]] = "?"
    return table


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    root = tmp_path_factory.mktemp("reading")
    written(200, 0).to_csv(root / "train.csv", index=False)
    written(80, 1).to_csv(root / "later.csv", index=False)
    model = model_of(
        root / "train.csv",
        "logistic",
        missing=("-999", "refused", "children=3", "opened=1900-01-01"),
    )
    script = runpy.run_path(str(write(model, root / "service") / "score.py"))
    return model, script["score"], pd.read_csv(root / "later.csv", keep_default_na=False)


def test_a_spreadsheet_s_file_scores_the_same(service):
    model, score, later = service
    assert [column.kind for column in model._spec.columns].count("numeric") == 5
    for frame in later, later.astype(str), later.rename(columns=str.upper):
        assert_allclose(score(frame)["score"], model.predict_proba(frame)[:, 0], rtol=1e-12)
    alone = [score(later.iloc[[row]])["score"].item() for row in range(5)]
    assert_allclose(alone, score(later)["score"][:5], rtol=1e-12)


@pytest.mark.parametrize(
    ("column", "cells"),
    [
        ("income", [" 1 200.5", "(300)", "-$1,000", "1e3", "n/a", "inf", "\u22125", 7, None]),
        ("income", [1.5, np.inf, -999.0, np.nan]),
        ("income", [3, 4]),
        ("children", [3, 2]),
        ("size", ["1.234,5", "0,5", "1.234"]),
        ("opened", ["2020-03-04", "3/4/2020", "4 Mar 2020", "March 4, 2020", "04.03.99", "Mar-11"]),
        ("opened", ["2020-03-04T10:30:00+02:00", "04/03/2020 1:05 PM", "2020-03", "20200304"]),
        ("opened", [dt.date(2020, 3, 4), dt.datetime(1900, 1, 1, 8), None]),
        ("opened", pd.to_datetime(["2020-03-04 23:30", None]).tz_localize("Asia/Tokyo")),
        ("cover", ["None", " basic", "FULL.", "Refused", "N/A", "other", None]),
        ("branch", [7, 12.0, "0100", '="007"', 8, -999, None]),
        ("insured", [1, 0, 1]),
        ("insured", pd.array([True, False, None])),
    ],
)
def test_each_spelling_is_read_alike(column, cells, service):
    model, score, later = service
    frame = later.drop(columns="term").head(len(cells)).assign(term=36, **{column: cells})
    assert_allclose(score(frame)["score"], model.predict_proba(frame)[:, 0], rtol=1e-12)


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("income", "a lot", "'income' holds 'a lot', which .* Give a number"),
        ("income", "5 million", "'income' holds '5 million'"),
        ("income", "1.234,56", "'income' holds '1.234,56'"),
        ("opened", "12/31/2020", "'opened' holds '12/31/2020', which .* Give a date"),
    ],
)
def test_a_cell_in_doubt_is_refused(column, cell, message, service):
    _, score, later = service
    with pytest.raises(ValueError, match=message):
        score(later.assign(**{column: [cell, *later[column][1:]]}))


def test_a_category_that_pandas_has_blanked_is_refused(service):
    _, score, later = service
    with pytest.raises(ValueError, match="keep_default_na=False"):
        score(later.replace("None", np.nan))


def test_a_column_must_be_there_once(service):
    _, score, later = service
    with pytest.raises(ValueError, match="lack the column 'rate'"):
        score(later.drop(columns="rate"))
    with pytest.raises(ValueError, match="more than one column named 'rate'"):
        score(pd.concat([later, later["rate"]], axis=1))


def test_reasons_take_the_user_s_wording(service):
    model, score, later = service
    wording = {"income": "Means", "rate": "Means", "opened": "Too new"}
    found = score(later, reasons=2, reason_names=wording).drop(columns=["score", "decision"])
    assert_array_equal(found.fillna(""), model.reasons(later, 2, wording).fillna(""))
    assert list(score(later, reasons=0)) == ["score", "decision"]
    assert score(later, reason_names={"dropped": "Means"}).equals(score(later))


def test_no_row_changes_sides_at_a_split(tmp_path):
    """Single precision cannot tell these amounts apart."""
    amounts = 1e9 + np.arange(60) / 8
    outcome = np.where(np.arange(60) // 4 % 2, "accepted", "declined")
    table = pd.DataFrame({"amount": amounts, "sex": ["F", "M"] * 30, "outcome": outcome})
    model = model_of(table, "forest", more={"n_trees": 5})
    score = runpy.run_path(str(write(model, tmp_path / "service") / "score.py"))["score"]
    splits = 1e9 + np.arange(120) / 16
    rows = pd.DataFrame({"amount": [*splits, *np.nextafter(splits, np.inf), np.nan]})
    assert_array_equal(score(rows)["score"], model.predict_proba(rows)[:, 0])
    assert (score(rows)["score"][:120].to_numpy() != score(rows)["score"][120:240]).any()

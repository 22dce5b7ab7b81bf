from dataclasses import replace

import numpy as np
import polars as pl
import pytest

from fairsift import InputError
from tests.support.internals import (
    Roles,
    build_problem,
    column_from,
    predicted_favourable,
    table_from,
    without_columns,
)

COLUMNS = {
    "age": [20, 25, 26, 40, 50, 60],
    "sex": ["F", "M", "F", "M", "F", "M"],
    "race": ["a", "b", "c", "a", "b", "c"],
    "pay": [1.5, 2, 3, 4, 5, 6],
    "y": [">50K", "<=50K", ">50K", ">50K", "<=50K", "<=50K"],
}
ROLES = Roles("y", ">50K", ("sex=F",))


def build(columns=None, **roles):
    table = table_from(pl.DataFrame(COLUMNS | (columns or {}), strict=False))
    return build_problem(table, replace(ROLES, **roles))


@pytest.mark.parametrize(
    ("outcomes", "favourable", "expected"),
    [
        (COLUMNS["y"], ">50K", [1, 0, 1, 1, 0, 0]),
        (COLUMNS["y"], "<=50k ", [0, 1, 0, 0, 1, 1]),
        ([1.0, 2, 2, 1, 1, 2], "1", [1, 0, 0, 1, 1, 0]),
        ([1, 2, 2, 1, 1, 2], "2.0", [0, 1, 1, 0, 0, 1]),
        ([9, 10, 11, 0, 20, 3], ">=10", [0, 1, 1, 0, 1, 0]),
        (list("abcabc"), "=a", [1, 0, 0, 1, 0, 0]),
        (list("abcabc"), "!=a", [0, 1, 1, 0, 1, 1]),
    ],
)
def test_favourable_labels_and_rules(outcomes, favourable, expected):
    assert build({"y": outcomes}, favourable=favourable).problem.outcome.tolist() == expected


@pytest.mark.parametrize(
    ("spec", "groups", "codes"),
    [
        ("age<=25", ("age<=25", "age>25"), [0, 0, 1, 1, 1, 1]),
        ("AGE < 25", ("age<25", "age>=25"), [0, 1, 1, 1, 1, 1]),
        ("age>=50", ("age>=50", "age<50"), [1, 1, 1, 1, 0, 0]),
        ("age>50", ("age>50", "age<=50"), [1, 1, 1, 1, 1, 0]),
        ("age==40", ("age=40", "age!=40"), [1, 1, 1, 0, 1, 1]),
        ("race!=a", ("race!=a", "race=a"), [1, 0, 0, 1, 0, 0]),
        ("race", ("a", "b", "c"), [0, 1, 2, 0, 1, 2]),
        ("age<30", ("no", "yes"), [1, 1, 1, 0, 0, 0]),
        ("age<30=yes", ("age<30=yes", "age<30!=yes"), [0, 0, 0, 1, 1, 1]),
        ("band=<25", ("band=<25", "band!=<25"), [0, 1, 1, 1, 1, 1]),
        ("born<2000-01-01", ("born<2000-01-01", "born>=2000-01-01"), [1, 0, 0, 0, 0, 0]),
    ],
)
def test_sensitive_specs(spec, groups, codes):
    columns = {
        "age<30": ["yes"] * 3 + ["no"] * 3,
        "band": ["<25"] + ["older"] * 5,
        "born": ["2004-02-01"] + ["1980-05-17"] * 5,
    }
    (attribute,) = build(columns, sensitive=(spec,)).problem.attributes
    assert attribute.groups == groups
    assert attribute.codes.tolist() == codes


def test_columns_with_a_role_are_not_candidates():
    built = build(sensitive=("sex=F", "age<=25"), weight="pay")
    assert built.problem.features.names == ("race",)
    assert built.excluded == ("age", "sex", "pay")
    kept = build(keep_sensitive=True, exclude=("Race",), require=("pay", "sex")).problem
    assert kept.features.names == ("age", "sex", "pay")
    assert kept.required == (1, 2)


def test_missing_outcomes_and_groups_are_counted():
    built = build(
        {"y": [1, 0, None, 1, 0, 0], "sex": ["F", None, "F", "M", None, "M"]},
        favourable="1",
        count_unlabelled=False,
    )
    assert built.rows.tolist() == [0, 1, 3, 4, 5]
    assert built.problem.attributes[0].codes.tolist() == [0, -1, 1, -1, 1]
    assert [(n.code, n.message[:6]) for n in built.notices] == [
        ("missing_outcome", "1 row "),
        ("missing_group", "2 rows"),
    ]


def test_rows_without_a_person_id_are_different_people():
    clusters = build({"id": ["p", "p", None, None, "q", "q"]}, person="id").problem.clusters
    assert clusters[0] == clusters[1]
    assert len(np.unique(clusters)) == 4


def test_removing_columns_spares_and_renumbers_the_required():
    problem = without_columns(build(require=("pay",)).problem, ["age", "pay"])
    assert problem.features.names == ("race", "pay")
    assert problem.required == (1,)


@pytest.mark.parametrize(
    ("columns", "roles", "message"),
    [
        ({}, {"sensitive": ("agee<=25",)}, "no column 'agee'. Did you mean 'age'"),
        ({}, {"exclude": ("rce",)}, "Did you mean 'race'"),
        ({}, {"favourable": "yes"}, "'yes' does not occur"),
        ({"y": [1] * 6}, {"favourable": "1"}, "only the value '1'"),
        ({"y": list("abcabc")}, {"favourable": "a"}, "3 values.*'=a'"),
        ({"y": [1, 2, 3, 4, 5, 6]}, {"favourable": ">0"}, "picks every row"),
        ({}, {"sensitive": ("age<10",)}, "'age<10' is empty.*from 20 to 60"),
        ({}, {"sensitive": ("age<99",)}, "'age>=99' is empty"),
        ({}, {"sensitive": ("sex=X",)}, "'X' does not occur"),
        ({}, {"sensitive": ("sex<3",)}, "holds categories"),
        ({}, {"sensitive": ("age<young",)}, "needs a number"),
        ({"sex": ["F"] * 6}, {"sensitive": ("sex",)}, "at least two groups"),
        ({}, {"sensitive": ("y",)}, "is the outcome"),
        ({}, {"require": ("sex",)}, "cannot be required: it is sensitive"),
        ({}, {"require": ("age",), "exclude": ("age",)}, "also excluded"),
        ({}, {"require": ("age", "pay"), "max_features": 1}, "at most 1"),
        ({}, {"weight": "race"}, "must be numbers"),
        ({"pay": [1, -1, None, 1, 1, 1]}, {"weight": "pay"}, "2 rows have a missing"),
    ],
)
def test_unusable_roles_are_explained(columns, roles, message):
    with pytest.raises(InputError, match=message):
        build(columns, **roles)


@pytest.mark.parametrize(
    ("outcomes", "favourable", "predictions", "expected"),
    [
        (["no", "yes"], "no", ["Yes", "No"], [False, True]),
        (["no", "yes"], "yes", ["no", "no"], [False, False]),
        ([3, 14], ">=10", [12.5, 9], [True, False]),
        (["no", "yes"], "no", [1, 0], None),
        ([3, 14], ">=10", [1, 0], None),
        ([0, 1], "1", [0.2, 0.9], None),
    ],
)
def test_predictions_are_read_only_in_the_terms_of_the_outcome(
    outcomes, favourable, predictions, expected
):
    read = predicted_favourable(
        column_from(predictions, "p"), column_from(outcomes, "y"), favourable
    )
    assert (None if read is None else read.tolist()) == expected

import numpy as np
import pandas as pd
import pytest

from tests.io.helpers import plain
from tests.support.internals import is_free_text, read_table, table_from


@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((f"{name}.csv", {}) for name in ("adult_test", "compas", "crime", "german", "raw/ricci")),
        ("student-por.csv", {"sep": ";"}),
        ("raw/telco.csv", {"na_values": " "}),
        ("raw/communities.csv", {"na_values": "?"}),
        ("raw/german.data", {"sep": " ", "header": None}),
        ("raw/adult.test", {"skiprows": 1, "header": None}),
    ],
)
def test_a_file_reads_as_pandas_reads_it_when_told_how(data_dir, name, options):
    frame = pd.read_csv(data_dir / name, **options)
    table = read_table(data_dir / name).table
    for ours, same, (_, theirs) in zip(
        table.columns, table_from(frame).columns, frame.items(), strict=True
    ):
        assert ours.is_categorical != pd.api.types.is_numeric_dtype(theirs)
        if ours.is_categorical:
            labels = [ours.levels[code].lower() for code in ours.values]
            assert labels == [" ".join(text.lower().split()) for text in theirs]
        else:
            np.testing.assert_allclose(ours.values, theirs, rtol=1e-14)
        np.testing.assert_allclose(ours.values, same.values, rtol=1e-14)
        assert not is_free_text(ours)


def test_the_workbook_is_the_csv_file(data_dir):
    from_workbook = plain(read_table(data_dir / "raw/german.xlsx"))
    del from_workbook["Age_Binned"]
    assert from_workbook == plain(read_table(data_dir / "german.csv"))


def test_raw_test_rows_take_the_names_and_labels_of_tidy_ones(data_dir):
    tidy = read_table(data_dir / "adult_test.csv")
    assert plain(read_table(data_dir / "raw/adult.test", like=tidy)) == plain(tidy)

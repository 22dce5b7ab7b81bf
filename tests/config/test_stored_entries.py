"""Settings that were given as dicts are stored with a run, and act again on new rows."""

import pytest

import fairsift
from tests.support.tables import lending_frame

pytestmark = pytest.mark.filterwarnings("ignore::fairsift.FairsiftWarning")


def test_a_stored_run_checks_new_rows_by_its_dicts(tmp_path):
    loans = lending_frame(600)
    fairsift.select(
        loans[:400],
        target="repaid",
        favourable="yes",
        sensitive="group",
        merge={"group": {"C": ["B"]}},
        reference={"group": "C"},
        missing={"income": [-1]},
        trees=2,
        population=2,
        generations=1,
        seed=0,
        out=tmp_path,
    )
    found = fairsift.load_result(tmp_path).check(loans[400:]).to_dict()
    ratios = {each["group"]: each["ratio_to_reference"] for each in found["groups"]}
    assert ratios.keys() == {"A", "C"}
    assert ratios["C"]["selected"]["value"] == 1

"""A selector that an earlier release pickled with its default sizes still leaves them unset."""

import pickle
import subprocess
import sys

import pytest

import fairsift

# A plain pickle of the oldest kind, cut down to `strategy`, `generations` and `population_size`.
PLAIN = (
    b"\x80\x02cfairsift._api.selector\nFairFeatureSelector\n)\x81}(Vstrategy\nVsurrogate\n"
    b"Vgenerations\ncfairsift._api.searching\nNotGiven\nK2\x85\x81Vpopulation_size\nKdub."
)


def versioned(version):
    restored, _ = fairsift.FairFeatureSelector().__reduce__()
    unset = {"fairsift": "NotGiven", "number": 50}
    state = {"strategy": "surrogate", "generations": unset, "population_size": 100}
    return restored(version, {"fairsift": "FairFeatureSelector", "state": state})


@pytest.mark.parametrize("version", [0, 1, 2])
def test_a_size_that_was_not_given_becomes_none(version):
    params = (versioned(version) if version else pickle.loads(PLAIN)).get_params()
    assert (params["generations"], params["population_size"]) == (None, 100)
    assert params["reference"] is None


def test_the_import_installs_no_hook():
    code = "import sys; before = [*sys.meta_path]; import fairsift; assert sys.meta_path == before"
    subprocess.run([sys.executable, "-c", code], check=True)

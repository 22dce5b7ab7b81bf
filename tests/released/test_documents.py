"""Every released JSON key, those inside lists too, and every CSV column is still written."""

import gzip
import json
from pathlib import Path

import polars as pl
import pytest

from tests.released import cases

KEYS = json.loads(gzip.decompress((cases.FOLDER / "keys.json.gz").read_bytes()))


def missing_from(new, old):
    """The files of an old folder that a new one lacks, and the keys and columns in them."""
    missing = []
    for path in sorted(old.iterdir()):
        twin = new / path.name
        if path.suffix in (".json", ".csv", ".html") and not twin.is_file():
            missing.append(path.name)
        elif path.suffix == ".csv":
            missing += [name for name in cases.header(path) if name not in cases.header(twin)]
        elif path.suffix == ".json":
            then, now = (cases.key_paths(json.loads(each.read_bytes())) for each in (path, twin))
            missing += sorted(then - now)
    return missing


@pytest.mark.parametrize("name", cases.DOCUMENTS)
def test_a_document_keeps_its_keys(name):
    kept = {path for path in KEYS[name] if not cases.RETIRED.search(path)}
    assert kept - cases.key_paths(cases.document(cases.DOCUMENTS[name])) == set()


@pytest.mark.parametrize("name", ["lgaffs", "surrogate"])
def test_a_run_writes_what_it_did(name):
    printed = cases.document(f"{cases.RUNS[name]} --out new")
    missing = missing_from(Path("new"), cases.FOLDER / "runs" / name)
    # These rows show no gap, so the default search stops before it has any alternative.
    assert [key for key in missing if name == "lgaffs" or "alternatives[]" not in key] == []
    assert json.loads(Path("new", "result.json").read_bytes()) == printed


def test_a_study_writes_what_it_did():
    printed = cases.document("study study.toml --out new")
    assert missing_from(Path("new"), cases.FOLDER / "studies" / "finished") == []
    assert json.loads(Path("new", "study.json").read_bytes()) == printed
    released = cases.stored("studies/finished/study.json")
    for method in "all-features", "lgaffs":
        now, then = (cases.study_answer(each, method) for each in (printed, released))
        assert cases.differences(now, then) == {}


def test_inspect_keeps_the_keys_that_only_some_files_have():
    table = pl.DataFrame({"rate": ["1,5", "2,25", "3,75"], "age": [20, 30, 40]})
    table.write_excel("rates.xlsx", worksheet="rates")
    table.write_csv("rates.csv", separator=";")
    assert cases.document("inspect rates.xlsx")["inferred"]["sheet"] == "rates"
    assert cases.document("inspect rates.csv")["inferred"]["columns"]["rate"] == ["decimal comma"]

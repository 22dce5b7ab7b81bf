"""What a run's folder and an export's folder keep when they are written again."""

import json
import os
import shutil
import subprocess
import sys
from importlib import metadata
from pathlib import Path

import pytest
from filelock import FileLock, Timeout
from packaging.requirements import Requirement
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import fairsift
from tests.production.loans import selected, whole_model
from tests.support.command import run_command
from tests.support.internals import archive


def test_the_lock_lasts_until_the_models_are_stored(monkeypatch):
    was_locked, write = [], archive.write_atomically

    def watched(path, content):
        with pytest.raises(Timeout):
            FileLock("run/scores.lock", timeout=0).acquire()
        was_locked.append(path.name)
        write(path, content)

    monkeypatch.setattr(archive, "write_atomically", watched)
    whole_model(out="run")
    assert was_locked == ["models.zip"]


def test_every_page_of_an_earlier_run_moves_with_it(run, command):
    shutil.copytree(run, "copy")
    assert run_command("report", "copy", "--alternative", 0).status == 0
    page = Path("copy/alternative-0.html").read_bytes()
    assert run_command(*command, "--out", "copy").status == 0
    assert Path("copy/alternative-0.html").read_bytes() == page
    assert run_command(*command, "--objective", "impact-ratio", "--out", "copy").status == 0
    assert not Path("copy/alternative-0.html").exists()
    assert Path("copy/earlier/1/alternative-0.html").read_bytes() == page


def test_an_export_names_its_run_and_a_second_one_loses_no_edit(run):
    def exported(*flags):
        warnings = run_command("export", run, "--out", "service", "--json", *flags).document[
            "warnings"
        ]
        return [each["code"] for each in warnings], json.loads(
            Path("service/model.json").read_text()
        )

    _, document = exported()
    assert f'<code id="run">{document["run"]}</code>' in (run / "report.html").read_text()
    assert document["run"] != selected().to_dict()["run"]
    assert document["cutoff"] == fairsift.load_result(run).to_dict()["model"]["cutoff"]

    with open("service/requirements.txt", "a") as file:
        file.write("# Ours.\nourlibrary==1.0\npandas[performance]\n")
    assert exported("--alternative", 0)[0] == []
    assert not Path("service/earlier").exists()

    script = Path("service/score.py").read_text() + "# Mine.\n"
    Path("service/score.py").write_text(script)
    Path("service/model.json").write_text(json.dumps(document | {"cutoff": 0.25}))
    codes, again = exported()
    assert (codes, again["cutoff"], again["alternative"]) == (
        ["edited_export"],
        document["cutoff"],
        None,
    )
    assert Path("service/earlier/1/score.py").read_text() == script
    assert json.loads(Path("service/earlier/1/model.json").read_text())["cutoff"] == 0.25
    assert (
        Path("service/requirements.txt")
        .read_text()
        .endswith("# Ours.\nourlibrary==1.0\npandas[performance]\n")
    )


def site_of(requirements):
    """A folder of links to the installed packages that these lines ask for, and to no others."""
    site, seen = Path("site").resolve(), set()
    site.mkdir()
    waiting = [Requirement(line) for line in requirements if not line.startswith("#")]
    while waiting:
        needed = waiting.pop()
        if needed.name in seen or (needed.marker and not needed.marker.evaluate({"extra": ""})):
            continue
        seen.add(needed.name)
        distribution = metadata.distribution(needed.name)
        waiting += map(Requirement, distribution.requires or ())
        for top in {file.parts[0] for file in distribution.files} - {"..", "__pycache__"}:
            if not (site / top).exists():
                (site / top).symlink_to(distribution.locate_file(top))
    return site


def test_requirements_name_what_the_model_imports_only_when_it_runs():
    def halved(X):
        from toolz import identity

        return identity(X / 2)

    numbers = make_column_transformer((SimpleImputer(), ["income", "debt", "area"]))
    learner = make_pipeline(
        numbers.set_output(transform="polars"), FunctionTransformer(halved), LogisticRegression()
    )
    whole_model(learner=learner).export("service")
    listed = Path("service/requirements.txt").read_text().splitlines()
    assert {"polars", "toolz"} <= {line.partition("==")[0] for line in listed}
    alone = os.environ | {"PYTHONPATH": str(site_of(listed))}
    check = [sys.executable, "-S", "service/score.py", "--check"]
    assert subprocess.run(check, env=alone, capture_output=True).returncode == 0
    os.unlink("site/toolz")
    assert subprocess.run(check, env=alone, capture_output=True).returncode == 1

import json
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support.command import run_command
from tests.support.internals import CACHE_VARIABLE
from tests.support.tables import lending_frame

STUDY = """
outer_folds = 3
keep_sensitive = true

[methods.all-features]
n_trees = 5

[methods.lgaffs]
population_size = 6
generations = 3
n_trees = 5

[methods.forward]
n_trees = 5

[datasets.loans]
file = "loans.csv"
target = "repaid"
favourable = "yes"
sensitive = ["group=B", "channel"]
exclude = ["savings", "days_to_sign", "months_at_address"]
"""


@dataclass
class Desk:
    """A folder with a study file and its data, and the command to run them."""

    folder: Path
    stdout: str = ""
    stderr: str = ""

    @property
    def file(self):
        return self.folder / "study.toml"

    @property
    def data(self):
        return self.folder / "loans.csv"

    @property
    def out(self):
        return self.folder / "out"

    @property
    def stored(self):
        return self.out / "results" / "loans.jsonl"

    def edit(self, old, new):
        text = self.file.read_text(encoding="utf-8")
        assert old in text
        self.file.write_text(text.replace(old, new, 1), encoding="utf-8")

    def append(self, text):
        self.file.write_text(self.file.read_text(encoding="utf-8") + text, encoding="utf-8")

    def call(self, *flags):
        arguments = "study", self.file, "--out", self.out, "--jobs", 1, *flags
        status, self.stdout, self.stderr = run_command(*arguments)
        return status

    def document(self, *flags):
        assert self.call("--json", *flags) == 0, self.stderr
        return json.loads(self.stdout)

    def error(self, *flags):
        assert self.call(*flags) == 2, self.stderr
        assert not self.stdout
        return self.stderr


@pytest.fixture
def desk(tmp_path):
    desk = Desk(tmp_path)
    desk.file.write_text(STUDY)
    lending_frame(240).write_csv(desk.data)
    return desk


@pytest.fixture(autouse=True)
def downloads(tmp_path, monkeypatch):
    """A cache of the test's own, and no download but from this machine."""
    import pooch

    retrieve = pooch.retrieve

    def from_loopback(url, *arguments, **settings):
        assert url.startswith("http://127.0.0.1:")
        return retrieve(url, *arguments, **settings)

    monkeypatch.setattr(pooch, "retrieve", from_loopback)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv(CACHE_VARIABLE, str(tmp_path / "downloads"))
    return tmp_path / "downloads"


@pytest.fixture
def answers():
    """What a document says, without what it cost."""

    def of(document):
        return {
            (pair["attribute"], name): (
                found["mean"],
                found["pooled"],
                [(f["selected"], f["scores"], f["evaluations"]) for f in found["folds"]],
            )
            for pair in document["pairs"]
            for name, found in pair["methods"].items()
        }

    return of

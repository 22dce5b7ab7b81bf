"""The page and its command show the settings that acted, and the command repeats the run."""

import json
import shlex
from html import unescape
from pathlib import Path

import polars as pl
import pytest

from tests.support.command import run_command

SELECT = "select loans.csv --target repaid --favourable yes --sensitive group"
SMALL = "--population 4 --generations 2 --trees 3 --seed 0"


def command(line):
    return run_command(*shlex.split(line))


def document(line):
    return command(f"{line} --json").document


@pytest.mark.parametrize(
    ("flags", "shown", "hidden"),
    [
        ("--mutation-probability 0.2", "n_trees --trees", "mutation tournament"),
        ("--strategy lgaffs --min-p 0.2", "min_p --min-p tournament", "max_evaluations"),
        ("--strategy forward --max-features 1", "n_trees --trees", "population generations"),
        ("--learner logistic", "logistic --population", "trees leaf"),
    ],
)
def test_only_settings_that_acted_are_shown(flags, shown, hidden):
    result = document(f"{SELECT} {SMALL} {flags} --jobs 1 --out run")
    page, line = unescape(Path("run/report.html").read_text("utf-8")), result["origin"]["command"]
    assert line in page
    text = line + page.split("<dt>Settings</dt>")[1].split("</dd>")[0]
    assert [word for word in shown.split() if word not in text] == []
    assert [word for word in [*hidden.split(), "--out", "--json", "--jobs"] if word in text] == []
    assert {"n_trees", "mutation_probability", "generations"} <= result["settings"].keys()


@pytest.mark.parametrize(
    ("path", "flags"),
    [
        ("loans.csv", "--strategy lgaffs --leaf-size 5 --cutoff prior --unscaled-neighbours"),
        ("loans.csv", "--leaf-size 1 --cutoff half --holdout 0.4 --accuracy-tolerance 0"),
        ("loans.csv", "--max-evaluations 20 --measures fpr_balance,consistency --keep-sensitive"),
        ("it's $HOME & año.csv", "--missing '' --missing -9 --month-first --header --skip 0"),
        ("-loans.csv", "--kind 'a=b, c=categorical' --require '--x y' --separator comma"),
    ],
)
def test_the_command_replays_to_the_same_document(path, flags):
    loans = pl.read_csv("loans.csv").rename({"channel": "a=b, c", "income": "--x y"})
    loans.write_csv(f"./{path}")
    roles = "--target repaid --favourable yes --sensitive 'credit_score<=650'"
    first = replayed(f"select {roles} {SMALL} {flags} -- {shlex.quote(path)}")
    assert replayed(first["origin"]["command"].removeprefix("fairsift ")) == first


def replayed(line):
    ran = command(line.replace("select", "select --json", 1))
    assert ran.status == 0, ran.err
    return json.loads(ran.out)

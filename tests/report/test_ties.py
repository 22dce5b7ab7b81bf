"""When ties keep a model from its rate, the reader sees what is judged and what is delivered."""

import polars as pl
import pytest

from tests.support.command import run_command
from tests.support.tables import lending_frame

FLAGS = (
    "--target repaid --favourable yes --sensitive group --current-score grade --approval-rate 0.5 "
    "--learner logistic --population 4 --generations 1 --seed 0"
)


def selected(folder, grade):
    loans = lending_frame(1_000).select("income", "debt_ratio", "group", "repaid", grade=grade)
    loans.write_csv(folder / "loans.csv")
    ran = run_command("select", folder / "loans.csv", *FLAGS.split(), "--out", folder / "run")
    return ran.printed, (folder / "run" / "report.html").read_text("utf-8")


def test_the_real_approval_rates_are_shown_beside_the_judged_one(tmp_path):
    rank = pl.col("credit_score").rank("ordinal")
    printed, page = selected(tmp_path, (rank > 150).cast(int) + (rank > 850).cast(int))
    rows = pl.read_csv(tmp_path / "run" / "holdout.csv")
    in_use, alternative = rows["baseline_decision"].mean(), rows["selected_decision"].mean()
    assert in_use != pytest.approx(0.5, abs=0.2)
    real = f"approve {in_use:.1%} under Model in use and {alternative:.1%} under Alternative"
    for text in printed, page:
        assert "these figures are at an approval rate of 50.0%" in text
        assert real in text
    assert f"{in_use:.3f}" in printed.partition("As delivered")[2]
    assert f"As delivered, at the real cut-offs: {in_use:.0%} → {alternative:.0%}" in page


def test_nothing_is_said_of_ties_without_them(tmp_path):
    for text in selected(tmp_path, pl.col("credit_score").rank("ordinal")):
        assert "As delivered" not in text
        assert "Since scores tie" not in text

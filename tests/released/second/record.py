"""Make the records in tests/samples/released/second. It must be run against commit ebba242:

    git worktree add ../released ebba242
    OMP_NUM_THREADS=1 PYTHONPATH=../released/src python -m tests.released.second.record

To make a failing test pass, mend the code: users hold folders and scripts like these.
"""

import gzip
import json
import shutil
from contextlib import chdir, contextmanager
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import fairsift
from tests.released import cases as first
from tests.released.record import attributes, loans, require_source_of
from tests.released.second import cases

COMMIT = "ebba242"


def lent(n, seed):
    """Group B is often recorded as not repaying, so a search has a gap to close."""
    table = pl.DataFrame(loans(n, seed))
    is_unlucky = pl.Series(np.random.default_rng([seed, 2]).random(n) < 0.45)
    is_marked_down = (pl.col("group") == "B") & is_unlucky
    return table.with_columns(repaid=pl.when(is_marked_down).then(pl.lit("no")).otherwise("repaid"))


def scored(n, seed):
    """Loans with the scores, untied, of three models, and with estimates of the group."""
    rng = np.random.default_rng([seed, 1])
    table = lent(n, seed)
    income = (table["income"].to_numpy() - 40) / 9
    debt = (table["debt"].to_numpy() - 12) / 3
    is_b = (table["group"] == "B").to_numpy()

    def probability(log_odds):
        return 1 / (1 + np.exp(-log_odds - rng.normal(0, 0.5, n)))

    p_b = probability(np.where(is_b, 1.5, -2.0)).round(2)
    score = probability(1.4 * income - debt + 1.1 - 1.5 * is_b).round(8)
    return table.with_columns(
        score=score,
        decision=np.where(score >= 0.5, "yes", "no"),
        rival=probability(1.4 * income - debt + 0.5).round(8),
        simple=probability(0.6 * income + 0.5).round(8),
        p_a=(1 - p_b).round(2),
        p_b=p_b,
    )


def applied(table):
    """Only those who got a loan have an outcome."""
    return table.with_columns(repaid=pl.when(pl.col("score") >= 0.25).then("repaid"))


def many(n, seed):
    """Coarse, so that it packs well."""
    names = "income", "debt", "area_score", "owner", "purpose", "group", "repaid"
    table = lent(n, seed).select(names)
    return table.with_columns(pl.col("income", "debt", "area_score").round().cast(pl.Int64))


def pack(name, text):
    (cases.FOLDER / f"{name}.gz").write_bytes(gzip.compress(text.encode(), mtime=0))


def write(name, record):
    pack(f"{name}.json", json.dumps(record, separators=(",", ":")))


@contextmanager
def beside_the_tables():
    with TemporaryDirectory() as folder, chdir(folder):
        cases.unpack_tables()
        yield


def record_tables():
    pack("scored.csv", scored(600, 0).write_csv())
    pack("scored-later.csv", scored(250, 1).write_csv())
    pack("applied.csv", applied(scored(700, 2)).write_csv())
    # A search screens from 8,000 training rows.
    pack("many.csv", many(9_000, 3).write_csv())


def record_interface():
    interface = {
        "commands": first.command_line(),
        "names": fairsift.__all__,
        "callables": {name: first.parameters(name) for name in cases.CALLABLES.split()},
        "attributes": {name: attributes(each) for name, each in cases.public_objects().items()},
    }
    write("interface", interface)
    write("versions", {package: version(package) for package in ("scikit-learn", "lightgbm")})


def record_answers():
    answers = {}
    for name in cases.DOCUMENTS:
        with beside_the_tables():
            answers[name] = cases.pinned(cases.answer(name))
    assert answers["screened"]["document"]["origin"]["screening_rows"]
    write("answers", answers)


def record_runs():
    shutil.rmtree(cases.FOLDER / "runs", ignore_errors=True)
    for name, line in cases.RUNS.items():
        with beside_the_tables():
            first.document(f"{line} --out old")
            Path("old", "report.html").unlink()
            shutil.copytree("old", cases.FOLDER / "runs" / name)


def main():
    require_source_of(COMMIT)
    record_tables()
    record_interface()
    record_answers()
    record_runs()


if __name__ == "__main__":
    main()

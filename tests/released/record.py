"""Make the records in tests/samples/released. It must be run against commit f53676f, on POSIX:

    git worktree add ../released f53676f
    PYTHONPATH=../released/src python -m tests.released.record
    git add --force tests/samples/released

`--force` is for the .gitignore that a study writes in its logs. To make a failing test pass,
mend the code: users hold folders and scripts like these.
"""

import gzip
import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import sklearn

import fairsift
from tests.released import cases

COMMIT = "f53676f"
SOURCE = Path(fairsift.__file__).parent
CALLABLES = (
    "select feature_importance FairFeatureSelector FairFeatureSelector.fit "
    "FairFeatureSelector.transform ForestClassifier ForestClassifier.fit ForestClassifier.predict "
    "ForestClassifier.predict_proba Result.to_dict Result.to_html ImportanceResult.to_dict "
    "ImportanceResult.plot"
)


def loans(n, seed):
    rng = np.random.default_rng(seed)
    group, income, debt = rng.random(n) < 0.4, rng.normal(size=n), rng.normal(size=n)
    years = rng.integers(0, 12, n)
    merit = 1.4 * income - debt + 0.1 * years + rng.logistic(size=n)
    score = 1 / (1 + np.exp(-merit + 0.3 * group))
    return {
        "customer": [f"c{number}" for number in rng.integers(0, n // 2, n)],
        "income": (40 + 9 * income).round(1),
        "debt": (12 + 3 * debt).round(1),
        "years": [None if rng.random() < 0.1 else int(each) for each in years],
        "area_score": (income - 3 * group + rng.normal(0, 0.5, n)).round(2),
        "purpose": rng.choice(["car", "home", "study", "travel"], n),
        "owner": np.where(income + rng.normal(size=n) > 0, "yes", "no"),
        "cards": rng.integers(0, 5, n),
        "savings": (5 + income + rng.normal(0, 0.2, n)).round(1),
        "region": rng.choice(["north", "south", "isles"], n, p=[0.5, 0.44, 0.06]),
        "bank": ["ours"] * n,
        "group": np.where(group, "B", "A"),
        "weight": rng.integers(1, 7, n) / 2,
        "score": score.round(3),
        "decision": np.where(score > 0.5, "yes", "no"),
        "repaid": np.where(merit > 0, "yes", "no"),
    }


def pupils(n, seed):
    rng = np.random.default_rng(seed)
    school, talent = rng.integers(0, 3, n), rng.normal(size=n)
    columns = {}
    for place in range(12):
        values = talent * (place % 3) / 2 + school * (place % 4 == 1) + rng.normal(size=n)
        levels = np.array(list("abcd"))[np.digitize(values, [-1, 0, 1])]
        columns[f"x{place}"] = levels if place % 5 == 0 else values.round(place % 2) + 0.0
    return columns | {
        "school": np.array(["east", "west", "hill"])[school],
        "age": rng.integers(15, 21, n),
        "mark": (10.5 + 3 * talent + rng.normal(0, 1.5, n)).round().astype(int),
    }


def write(name, record):
    Path(name).write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")


def stop(line, how, when):
    words = [sys.executable, "-m", "fairsift", *shlex.split(line), "--jobs", "1"]
    with subprocess.Popen(words, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while not when():
            assert process.poll() is None, f"It ended before it could be stopped: {line}"
        process.send_signal(how)


def has_scores(folder):
    try:
        return any(log.stat().st_size > 50_000 for log in Path(folder).rglob("scores.sqlite-wal"))
    except FileNotFoundError:
        return False


def record_unfinished(name):
    line, killed, late = cases.RUNS[name], f"runs/{name}-killed", f"runs/{name}-out-of-time"
    stop(f"{line} --out {killed}", signal.SIGKILL, lambda: has_scores(killed))
    assert not Path(killed, "result.json").exists()
    for limit in np.geomspace(0.01, 2, 30):
        shutil.rmtree(late, ignore_errors=True)
        result = cases.document(f"{line} --out {late} --jobs 1 --time-limit {limit:.3f}")
        if result["evaluations"] >= 15:
            break
    assert result["stopped"] == "time_limit"


def record_studies():
    cases.document("study study.toml --out studies/finished")
    for method in "lgaffs", "surrogate":
        out = f"studies/{method}-interrupted"
        line = f"study study.toml --out {out}"
        cases.document(f"{line} --first-folds 1")
        stop(f"{line} --method {method}", signal.SIGINT, lambda out=out: has_scores(out))
        assert list(Path(out).glob("logs/*/scores.sqlite"))


def require_source_of(commit):
    """Exit unless the imported package is, file for file, that of this commit."""

    def git(*words):
        return subprocess.check_output(["git", *words], cwd=cases.FOLDER.parents[2], text=True)

    modules = sorted(SOURCE.rglob("*.py"))
    imported = git("hash-object", *modules).split()
    listed = git("ls-tree", "-r", "--format=%(objectname) %(path)", commit, "src/fairsift")
    committed = [line.split()[0] for line in listed.splitlines() if line.endswith(".py")]
    if sorted(imported) != sorted(committed):
        sys.exit(f"{SOURCE} is not at commit {commit}.")


def attributes(found):
    return [
        name
        for name in dir(found)
        if not name.startswith("_") and hasattr(found, name) and not hasattr(tuple, name)
    ]


def main():
    require_source_of(COMMIT)
    os.environ["PYTHONPATH"] = str(SOURCE.parent)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    os.chdir(cases.FOLDER)
    for folder in "runs", "studies":
        shutil.rmtree(folder, ignore_errors=True)
    pl.DataFrame(loans(400, 0)).write_csv("loans.csv")
    pl.DataFrame(loans(120, 1)).write_csv("later.csv")
    pl.DataFrame(pupils(260, 2)).write_csv("pupils.csv")
    interface = {
        "scikit-learn": sklearn.__version__,
        "commands": cases.command_line(),
        "names": fairsift.__all__,
        "callables": {name: cases.parameters(name) for name in CALLABLES.split()},
        "attributes": {name: attributes(each) for name, each in cases.public_objects().items()},
        "defaults": {k: cases.document(line)["settings"] for k, line in cases.DEFAULTS.items()},
        "importance": cases.document(cases.DEFAULT_IMPORTANCE)["settings"],
    }
    write("interface.json", interface)
    documents = {name: cases.document(line) for name, line in cases.DOCUMENTS.items()}
    paths = {name: sorted(cases.key_paths(each)) for name, each in documents.items()}
    Path("keys.json.gz").write_bytes(gzip.compress(json.dumps(paths, indent=1).encode(), mtime=0))
    searches = {**cases.SEARCHES, "default": cases.DEFAULT_SEARCH}
    answers = {name: cases.answer(cases.document(line)) for name, line in searches.items()}
    answers["selector"] = cases.selector_answer(cases.selector(checkpoint="runs/checkpoint"))
    write("selections.json", answers)
    for name, line in cases.RUNS.items():
        cases.document(f"{line} --out runs/{name}")
    for name in "lgaffs", "surrogate":
        record_unfinished(name)
    record_studies()


if __name__ == "__main__":
    main()

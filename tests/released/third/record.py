"""Make the records in tests/samples/released/third. It must be run against commit 7342a38:

    git worktree add ../released 7342a38
    OMP_NUM_THREADS=1 PYTHONPATH=../released/src python -m tests.released.third.record

To make a failing test pass, mend the code: users hold folders and scripts like these.
"""

import gzip
import json
import pickle
import shutil
import warnings
from importlib.metadata import version
from pathlib import Path

import fairsift
from tests.released import cases as first
from tests.released.record import attributes, require_source_of
from tests.released.second import cases as second
from tests.released.second.record import beside_the_tables
from tests.released.third import cases

COMMIT = "7342a38"


def pack(name, content):
    (cases.FOLDER / f"{name}.gz").write_bytes(gzip.compress(content, mtime=0))


def write(name, record):
    pack(f"{name}.json", json.dumps(record, separators=(",", ":")).encode())


def record_interface():
    interface = {
        "commands": first.command_line(),
        "names": fairsift.__all__,
        "callables": {name: first.parameters(name) for name in cases.CALLABLES.split()},
        "attributes": {name: attributes(each) for name, each in second.public_objects().items()},
    }
    write("interface", interface)
    write("versions", {package: version(package) for package in cases.PACKAGES})


def record_answers():
    answers = {}
    for name in cases.LASTING:
        with beside_the_tables():
            answers[name] = second.pinned(second.answer(name))
    write("answers", answers)


def record_runs():
    answers = {}
    for name, line in cases.RUNS.items():
        with beside_the_tables():
            first.document(f"{line} --out old")
            first.document(cases.PREDICT)
            first.document("export old --out service")
            checked = second.pinned(first.document(cases.CHECK))
            answers[name] = {"decided": second.table("decided.csv"), "check": checked}
            Path("old", "report.html").unlink()
            shutil.copytree("old", cases.FOLDER / "runs" / name)
            if name == "lightgbm":
                shutil.make_archive(cases.FOLDER / "service", "zip", "service")
    write("runs", answers)


def record_models():
    answers = {}
    for name in cases.learners():
        with beside_the_tables():
            model = cases.model(name)
        answers[name] = cases.model_answers(name, model)
        pack(f"models/{cases.file_name(name)}", pickle.dumps(model))
    write("models", answers)


def main():
    require_source_of(COMMIT)
    warnings.simplefilter("ignore")
    shutil.rmtree(cases.FOLDER, ignore_errors=True)
    (cases.FOLDER / "models").mkdir(parents=True)
    record_models()
    record_interface()
    record_answers()
    record_runs()


if __name__ == "__main__":
    main()

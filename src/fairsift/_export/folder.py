"""Writing the folder, and checking it where fairsift cannot be imported."""

import json
import os
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from fairsift._documents.storage import check_version, read_json
from fairsift._errors import InputError, quoted, with_and
from fairsift._export.columns import columns_of, container_of
from fairsift._export.formats import StoredModel, format_of, stored_model
from fairsift._export.pickling import requirements_text
from fairsift._models.delivered import SelectedModel
from fairsift._models.sigmoid import INSET
from fairsift._scoring import ALWAYS_MISSING, PLACEHOLDERS
from fairsift._version import __version__

FORMAT_VERSION = 1
_WRITER = "fairsift export"
_CODERS = {
    "number": "as_number",
    "one-hot": "as_one_hot",
    "lookup": "as_looked_up",
    "date": "as_date",
    "text": "as_text",
    "given": "as_given",
}
_CHECK_WITHOUT_US = """
import runpy, sys
sys.modules["fairsift"] = None
sys.argv = ["score.py", "--check"]
runpy.run_path("score.py", run_name="__main__")
"""


def export_model(model: SelectedModel, folder: Path) -> None:
    """Afterwards the folder holds a checked export, or is as it was."""
    try:
        earlier = _earlier_files(folder)
        files = folder_files(model)
        if taken := [n for n in files if n not in earlier and os.path.lexists(folder / n)]:
            raise InputError(f"{folder} has your own {quoted(taken)}. Choose another folder.")
        # On the folder's own disk, so that the files can be moved in whole.
        nearest = next(place for place in (folder, *folder.absolute().parents) if place.exists())
        with tempfile.TemporaryDirectory(prefix=".export-", dir=nearest) as name:
            draft = Path(name)
            for file, content in files.items():
                (draft / file).write_bytes(content)
            _check(draft)
            folder.mkdir(parents=True, exist_ok=True)
            for file in files:
                (draft / file).replace(folder / file)
        for file in earlier.difference(files):
            (folder / file).unlink()
    except OSError as error:
        raise InputError(
            f"{folder} cannot be written: {error.strerror or error}. Choose another place."
        ) from None


def folder_files(model: SelectedModel) -> dict[str, bytes]:
    if model._keeps_rows:
        raise InputError(
            "This model keeps rows that it was trained on, as nearest neighbours and kernel "
            "methods do, and an export holds no person's row. Choose another learner."
        )
    _require(["pandas", "onnx", "onnxruntime"] if format_of(model) == "onnx" else ["pandas"])
    from fairsift._export.made_up import made_up_cases

    stored = stored_model(model)
    document = _document(model, stored)
    cases = made_up_cases(model, document["columns"], "reasons" in document)
    packages = {"numpy", "pandas", *stored.packages}
    if "polars" in (document["container"], document["sklearn_config"].get("transform_output")):
        packages |= {"polars", "pyarrow"}
    if any("[pyarrow]" in str(column.get("type")) for column in document["columns"]):
        packages.add("pyarrow")
    texts = {
        "score.py": _script(document, stored),
        "requirements.txt": requirements_text(packages),
        "made_up_rows.json": "[\n" + ",\n".join(map(_json, cases)) + "\n]\n",
    }
    document["files"] = sorted([*texts, *stored.files, "model.json"])
    texts["model.json"] = _json(document, indent=1) + "\n"
    return stored.files | {name: text.encode() for name, text in texts.items()}


def _earlier_files(folder: Path) -> set[str]:
    """Those of an export that the folder holds. Whatever the user has added there stays."""
    present = {path.name for path in folder.iterdir()} if folder.exists() else set()
    if not present:
        return set()
    stored = read_json(folder / "model.json") if "model.json" in present else {}
    if stored.get("written_by") != _WRITER:
        raise InputError(
            f"{folder} holds other files than an export. Nothing was overwritten. Choose a new or "
            "empty folder."
        )
    check_version(folder / "model.json", stored.get("format_version"), FORMAT_VERSION)
    return present.intersection(stored["files"])


def _require(packages: list[str]) -> None:
    if absent := [name for name in packages if find_spec(name) is None]:
        raise InputError(
            f"Exporting this model needs {with_and(absent)}. Run `pip install {' '.join(absent)}`, "
            'or install fairsift with its extra, as "fairsift[export]".'
        )


def _document(model: SelectedModel, stored: StoredModel) -> dict[str, Any]:
    encoder = getattr(model._model, "encoder", None)
    config = getattr(model._model, "config", None) or {}
    calibration = None
    if model.calibration_:
        slope, intercept = model.calibration_
        calibration = {"slope": slope, "intercept": intercept, "inset": INSET}
    return {
        "format_version": FORMAT_VERSION,
        "written_by": _WRITER,
        "fairsift_version": __version__,
        "format": stored.format,
        "labels": model._labels,
        "score_kind": model._model.score_kind,
        "calibration": calibration,
        "influence": dict(model.influence_),
        **stored.facts,
        "container": container_of(encoder),
        "takes_new_categories": encoder is None or encoder.coding.allows_new_categories,
        "sklearn_config": {n: config[n] for n in ("transform_output",) if n in config},
        "always_missing": ALWAYS_MISSING,
        "placeholders": PLACEHOLDERS,
        "columns": columns_of(model),
    }


def _script(document: dict[str, Any], stored: StoredModel) -> str:
    """With only the parts that this model needs. None of the user's text goes into it."""
    rule = "threshold" if document.get("threshold") else "own"
    read = [*document["columns"], *document.get("forest_inputs", ())]
    environment = Environment(
        loader=PackageLoader("fairsift._export"), trim_blocks=True, undefined=StrictUndefined
    )
    script = environment.get_template("score.py.jinja").render(
        version=FORMAT_VERSION,
        format=stored.format,
        container=document["container"],
        score_kind=document["score_kind"],
        rule=rule if document["cutoff"] is None else "cutoff",
        kinds={column["kind"] for column in read},
        codings={column["coding"] for column in document["columns"]},
        coders=_CODERS,
        is_calibrated=bool(document["calibration"]),
        has_reasons="reasons" in document,
        has_steps="steps.pkl" in stored.files,
        has_pickle=any(name.endswith(".pkl") for name in stored.files),
        reads_again="forest_inputs" in document,
    )
    return script + "\n"


def _json(value: Any, indent: int | None = None) -> str:
    return json.dumps(value, indent=indent, default=lambda number: number.item())


def _check(draft: Path) -> None:
    command = [sys.executable, "-B", "-c", _CHECK_WITHOUT_US]
    done = subprocess.run(command, cwd=draft, capture_output=True)
    if done.returncode:
        lines = done.stderr.decode(errors="replace").strip().splitlines() or ["no message"]
        raise InputError(
            f"Without fairsift, the exported model does not score as this one does: {lines[-1]} "
            "Nothing was written. Check that the model's scores do not depend on chance, on other "
            "files, or on modules of yours that it imports only when it runs."
        )

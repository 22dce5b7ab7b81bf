"""The files that make an export an MLflow model. Writing them needs no MLflow."""

import json
import platform
from collections.abc import Mapping
from importlib.resources import files as package_files
from typing import Any

from fairsift._scoring import ModelSpec

_LOADER = "mlflow_loader"
MLFLOW_FILES = "MLmodel", f"{_LOADER}.py", "python_env.yaml", "conda.yaml"
# The first MLflow whose signatures have the type "any".
_MLFLOW = "mlflow>=2.19"
_TYPES = {bool: "boolean", int: "long", float: "double"}


def mlflow_files(spec: ModelSpec, n_reasons: int) -> dict[str, bytes]:
    """Return the MLmodel file, the module that loads the model, and its two environment files."""
    python, packages = platform.python_version(), [_MLFLOW, "-r requirements.txt"]
    flavor = {
        "loader_module": _LOADER,
        "code": ".",
        "python_version": python,
        "env": {"conda": "conda.yaml", "virtualenv": "python_env.yaml"},
    }
    conda = [f"python={python}", "pip", {"pip": packages}]
    texts = (
        _yaml({"flavors": {"python_function": flavor}, "signature": _signature(spec, n_reasons)}),
        package_files("fairsift._export").joinpath(f"templates/{_LOADER}.py.txt").read_text(),
        _yaml({"python": python, "build_dependencies": ["pip"], "dependencies": packages}),
        _yaml({"name": "mlflow-env", "channels": ["conda-forge"], "dependencies": conda}),
    )
    return {name: text.encode() for name, text in zip(MLFLOW_FILES, texts, strict=True)}


def _signature(spec: ModelSpec, n_reasons: int) -> dict[str, str]:
    """Name the input and output columns.

    An input may have any type, since score.py reads a cell as text or typed. With a stricter type,
    MLflow would refuse whole numbers in a column of doubles, or a missing value among integers.
    """
    inputs = [{"type": "any", "name": each.name, "required": True} for each in spec.columns]
    label = spec.labels[1].item() if hasattr(spec.labels[1], "item") else spec.labels[1]
    decision = {"type": _TYPES.get(type(label), "string"), "name": "decision", "required": True}
    outputs = [
        {"type": "double", "name": "score", "required": True},
        *([] if spec.score_kind == "amount" else [decision]),
        *(
            {"type": "string", "name": f"reason_{n + 1}", "required": False}
            for n in range(n_reasons)
        ),
    ]
    return {"inputs": json.dumps(inputs), "outputs": json.dumps(outputs)}


def _yaml(mapping: Mapping[str, Any], indent: str = "") -> str:
    """Write nested mappings as YAML. Every other value is written as JSON, which YAML includes."""
    return "".join(
        f"{indent}{key}:\n{_yaml(value, indent + '  ')}"
        if isinstance(value, Mapping)
        else f"{indent}{key}: {json.dumps(value)}\n"
        for key, value in mapping.items()
    )

"""Save the model for `--save-model`."""

import io
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from fairsift._config.running import Execution
from fairsift._errors import InputError
from fairsift._io.files.write import write_atomically
from fairsift._models.learner import unsavable
from fairsift._search.strategy import MOST_ALTERNATIVES


def check_place(execution: Execution, taken: Iterable[Path]) -> None:
    """Refuse, before the search, a path or an alternative that could not be saved after it."""
    if (path := execution.save_model) is None:
        return
    if path.is_dir() or path.resolve() in [each.resolve() for each in taken]:
        raise InputError(
            f"{path} is a folder, or a file of the run's. Save the model under another name."
        )
    if (execution.alternative or 0) >= MOST_ALTERNATIVES:
        raise InputError(
            f"There is no alternative {execution.alternative}: a frontier has at most "
            f"{MOST_ALTERNATIVES}, counted from 0."
        )
    folder = next(each for each in path.resolve().parents if os.path.exists(each))
    if not (folder.is_dir() and os.access(folder, os.W_OK)):
        raise InputError(
            f"{path} cannot be written, since {folder} is no folder that you may write to. "
            "Choose another place."
        )


def save_model(model: Any, path: Path) -> None:
    """Write the model with joblib."""
    import joblib

    content = io.BytesIO()
    with unsavable():
        joblib.dump(model, content)
    save_content(content.getvalue(), path)


def save_content(content: bytes, path: Path) -> None:
    """Write a model's file. An identical file is left alone, since a service may watch it."""
    if not (path.is_file() and path.read_bytes() == content):
        write_atomically(path, content)

"""Read and write models.zip, which holds a run's pickled models and a JSON manifest."""

import io
import json
import pickle
import zipfile
import zlib
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from fairsift._data.seen_rows import RowHashes
from fairsift._documents.storage import MODELS_NAME, RESULT_NAME, check_version, json_text
from fairsift._errors import InputError, Notice
from fairsift._io.files.write import write_atomically
from fairsift._jobs.run_models import (
    ANSWER,
    BASELINE,
    FittedModels,
    HeldOutFacts,
    RunModels,
    RunSetup,
)
from fairsift._migrations.documents import upgraded_manifest
from fairsift._models.approval_curve import ApprovalCurve

if TYPE_CHECKING:
    from fairsift._models.delivered import SelectedModel

_MANIFEST = "manifest.json"
# If the answer's pickle is larger than this round size, the frontier is stored only on request.
_MOST_BYTES = 10_000_000
_AGAIN = "Run the same select command again"


@dataclass(frozen=True)
class ArchivedModel(HeldOutFacts):
    """A model's entry in the manifest. Identical models share a `file`."""

    file: str = ""


@dataclass(frozen=True)
class Manifest:
    """The contents of models.zip. `result` is the digest of the result that they belong to.

    `left_out` says why each missing model is not stored, and what to do about it. `row_hashes`
    lists the columns that each file of hashes covers. `approval_curves` serve other cut-offs.
    """

    FORMAT: ClassVar[int] = 2

    format_version: int
    result: str
    setup: RunSetup
    models: dict[str, ArchivedModel]
    left_out: dict[str, str]
    row_hashes: dict[str, tuple[str, ...]]
    approval_curves: dict[str, ApprovalCurve] = field(default_factory=dict)


class StoredModels(RunModels):
    """The stored models of the result with this `digest`. Only `model` runs their code."""

    def __init__(self, folder: Path, digest: str) -> None:
        self._path, self._digest = folder.absolute() / MODELS_NAME, digest

    @cached_property
    def manifest(self) -> Manifest:
        return self._read()[0]

    @property
    def setup(self) -> RunSetup:
        return self.manifest.setup

    def model(self, key: str) -> "SelectedModel":
        content = self.content(key)
        try:
            return pickle.loads(content)
        except Exception as error:  # Loading runs the code of the model's own classes.
            raise InputError(
                f"The model in {self._path} cannot be loaded: {type(error).__name__}: {error}. It "
                f"needs the package versions that {RESULT_NAME} names, and any module of your own "
                "on PYTHONPATH."
            ) from None

    def facts(self, key: str) -> HeldOutFacts:
        return self._entry(self.manifest, key)

    def approval_curve(self, key: str) -> ApprovalCurve | None:
        return self.manifest.approval_curves.get(key)

    def row_hashes(self) -> list[RowHashes]:
        return [
            RowHashes(columns, np.frombuffer(self._read(file=file)[1], "<u4"))
            for file, columns in self.manifest.row_hashes.items()
        ]

    def content(self, key: str) -> bytes:
        return self._read(key)[1]

    def _read(self, key: str | None = None, file: str = "") -> tuple[Manifest, bytes]:
        """Read the manifest and one file together, since another run may replace the zip."""
        if not self._path.is_file():
            raise InputError(
                f"{self._path.parent} holds no {MODELS_NAME}, since an earlier release made it or "
                f"the run was stopped. {_AGAIN}, with this folder as --out, to add its models."
            )
        try:
            with zipfile.ZipFile(self._path) as archive:
                manifest = self._checked(json.loads(archive.read(_MANIFEST)))
                file = self._entry(manifest, key).file if key else file
                return manifest, archive.read(file) if file else b""
        except InputError:
            raise
        except (OSError, EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile, zlib.error):
            raise InputError(f"{self._path} is damaged. {_AGAIN} to mend it.") from None

    def _checked(self, stored: Any) -> Manifest:
        from pydantic import TypeAdapter

        check_version(self._path, stored["format_version"], Manifest.FORMAT)
        if stored["result"] != self._digest:
            raise InputError(
                f"The models in {self._path} belong to another result than this {RESULT_NAME}. "
                f"{_AGAIN} to store its own."
            )
        return TypeAdapter(Manifest).validate_python(upgraded_manifest(stored))

    def _entry(self, manifest: Manifest, key: str) -> ArchivedModel:
        if key in manifest.left_out:
            raise InputError(f"{self._path.parent} lacks that model: {manifest.left_out[key]}.")
        return manifest.models[key]


class _Packer:
    """Collects the pickles of the models that may be stored, and the reasons why others may not."""

    def __init__(self, fitted: FittedModels, before: StoredModels, asked: Collection[str]) -> None:
        self._fitted, self._before, self._asked = fitted, before, asked
        self.files: dict[str, bytes] = {}
        self.models: dict[str, ArchivedModel] = {}
        self.left_out: dict[str, str] = {}
        self.too_large: list[str] = []

    def add(self, key: str) -> None:
        finals = self._fitted.finals
        if twins := [each for each in self.models if finals[each] is finals[key]]:
            self.models[key] = self.models[twins[0]]
            return
        # A model that an earlier run with the same result stored is kept, and not pickled again.
        # One that was stored without its curve cannot give reasons at another cut-off.
        with suppress(InputError):
            if self._before.approval_curve(key):
                self._keep(key, self._before.content(key))
                return
        is_asked = key in self._asked
        is_large = ANSWER in self.models and len(self.files[self.models[ANSWER].file]) > _MOST_BYTES
        if is_large and not is_asked and key != BASELINE:
            self.too_large.append(key)
            self.left_out[key] = (
                "the frontier's models are large. To add this one, run the same select command "
                f"again with --store-models --alternative {key.rpartition('-')[2]}"
            )
        elif (kept := self._fitted.state(key)["personal_data"]) and not is_asked:
            self.left_out[key] = (
                f"it {kept}. If the folder may hold those, run the same select command again with "
                "--store-models"
            )
        else:
            self._pickle(key)

    def _pickle(self, key: str) -> None:
        try:
            self._keep(key, self._fitted.pickled(key))
        except Exception as error:  # The user's estimator may raise anything.
            self.left_out[key] = (
                f"it cannot be pickled ({type(error).__name__}: {error}). Define its classes and "
                "functions at the top level of a module, and use no lambda"
            )

    def _keep(self, key: str, content: bytes) -> None:
        self.models[key] = entry = ArchivedModel(
            **vars(self._fitted.facts(key)), file=f"{key}.pickle"
        )
        self.files[entry.file] = content


def store_models(
    fitted: FittedModels, folder: Path, digest: str, asked: Collection[str]
) -> list[Notice]:
    """Write models.zip, and return a warning for each model that could not be stored.

    The `asked` models are stored even if they are large or keep training rows.
    """
    packer = _Packer(fitted, StoredModels(folder, digest), asked)
    for key in fitted.finals:
        packer.add(key)
    hashes = {
        f"rows-{place}.hashes": each for place, each in enumerate(fitted.hashes) if packer.models
    }
    packer.files |= {file: each.hashes.tobytes() for file, each in hashes.items()}
    columns = {file: each.columns for file, each in hashes.items()}
    keys = dict.fromkeys([*packer.models, BASELINE] if packer.models else [])
    curves = {key: curve for key in keys if (curve := fitted.approval_curve(key))}
    manifest = Manifest(
        Manifest.FORMAT, digest, fitted.setup, packer.models, packer.left_out, columns, curves
    )
    try:
        write_atomically(
            folder / MODELS_NAME, _zipped({_MANIFEST: json_text(manifest), **packer.files})
        )
        faults = [why for key, why in packer.left_out.items() if key not in packer.too_large]
    except InputError as error:
        faults = [str(error).removesuffix(".")]
    messages = (f"A model was not stored for predict, export and check: {why}." for why in faults)
    return [Notice("model_not_stored", None, message) for message in dict.fromkeys(messages)]


def _zipped(files: dict[str, Any]) -> bytes:
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            # A ZipInfo has a fixed date, so that the same models give the same file.
            archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED, compresslevel=1)
    return buffer.getvalue()

"""Finding a study's data files: in a folder, in the download cache, or by downloading them."""

import hashlib
import logging
import os
from dataclasses import dataclass
from pathlib import Path

from fairsift._errors import FairsiftError, InputError
from fairsift._study.spec import Source, Study

CACHE_VARIABLE = "FAIRSIFT_DOWNLOADS"

_TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class DataFile:
    """One data file of a study. `key` is its place in the study file, for messages.

    With `data_dir`, the file is looked for only there, and nothing is downloaded.
    """

    key: str
    source: Source
    study_dir: Path | None
    data_dir: Path | None

    def checksum(self) -> str:
        """Return the file's SHA-256.

        A checksum from the study file is used as it is, so stored results can be shown without
        their data.
        """
        return (self.source.sha256 or _sha256(self.path())).lower()

    def path(self) -> Path:
        """Return the file's path, after downloading it if need be and verifying any checksum."""
        path, pinned = self.local(), self.source.sha256
        if path is None or (self._may_download and path == self._cached()):
            # Pooch checks a cached copy, and replaces one that is damaged.
            return self._download()
        if pinned and (found := _sha256(path)) != pinned.lower():
            raise InputError(
                f"{self.key}.sha256: {path} has the checksum {found}, not {pinned}. "
                "Replace the file with the one that the study names, or correct the checksum."
            )
        return path

    def local(self) -> Path | None:
        """Return the file's path if it is on this machine, and otherwise None."""
        folder = self.data_dir or self.study_dir
        if folder is not None and (path := folder / self.source.file).is_file():
            return path
        return self._cached() if self._may_download and self._cached().is_file() else None

    @property
    def _may_download(self) -> bool:
        return self.source.url is not None and self.data_dir is None

    def _cached(self) -> Path:
        """Return the file's path in the download cache, where it is named by its checksum."""
        import pooch

        folder = os.environ.get(CACHE_VARIABLE) or pooch.os_cache("fairsift") / "data"
        return Path(folder) / self.checksum()

    def _download(self) -> Path:
        if not self._may_download:
            raise InputError(
                f"{self.key}.file: there is no file {self.source.file!r} in "
                f"{self.data_dir or self.study_dir}. Put it there, or name its folder with "
                "--data-dir."
            )
        import pooch

        path, url = self._cached(), self.source.url
        by_hand = f"save it as {self.source.file!r} in a folder, and name that with --data-dir"
        pooch.get_logger().setLevel(logging.WARNING)
        downloader = pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS)
        try:
            pooch.retrieve(url, f"sha256:{path.name}", path.name, path.parent, None, downloader)
        except OSError as error:
            status = getattr(getattr(error, "response", None), "status_code", None)
            cause = f"the server answered {status}" if status else error.strerror or "no connection"
            raise FairsiftError(
                f"{self.key}.url: {url} could not be downloaded to {path.parent} ({cause}). "
                f"Try again, or {by_hand}."
            ) from None
        except ValueError:
            raise InputError(
                f"{self.key}.sha256: what came from {url} has another checksum, and was not kept. "
                f"Correct the address or the checksum, or find the right file, {by_hand}."
            ) from None
        return path


def data_files(study: Study, dataset: str, data_dir: Path | None) -> list[DataFile]:
    """Return the data set's file, followed by its test file if it has one."""
    recipe, key = study.datasets[dataset], f"datasets.{dataset}"
    files = [DataFile(key, recipe, study.folder, data_dir)]
    if recipe.test:
        files.append(DataFile(f"{key}.test", recipe.test, study.folder, data_dir))
    return files


def _sha256(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from None

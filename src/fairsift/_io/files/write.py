"""Write files atomically, and escape text that a spreadsheet would run as a formula."""

import csv
import io
import os
import secrets
import shutil
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path

import polars as pl

from fairsift._config.options import STANDARD_INPUT
from fairsift._errors import InputError
from fairsift._scoring import FORMULA

# This matches text that starts like a formula but is none: a signed amount, or a lone dash.
_HARMLESS = r"(?i)^\s*[-+]+(?:\p{Sc}?[\d\s.,']*(?:e[-+]?\d+)?[%\p{Sc}]?|inf)\s*$"
EARLIER = "earlier"


def write_atomically(path: str | Path, content: bytes | str) -> None:
    """Write to a temporary file and rename it, so that a failure leaves the old file whole."""
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    target = Path(os.path.realpath(path))
    # A file from `tempfile` would be readable by its owner alone, whatever the user's umask.
    draft = target.parent / f".{secrets.token_hex(8)}.part"
    try:
        if Path(path).exists() and not Path(path).is_file():
            # A pipe or a device must be written to, and not replaced.
            Path(path).write_bytes(data)
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        # Windows denies permission to replace a file that another program has open.
        hint = " If another program has it open, close it there." * isinstance(
            error, PermissionError
        )
        raise InputError(
            f"{path} cannot be written: {error.strerror or error}. Choose another place.{hint}"
        ) from None
    finally:
        with suppress(OSError):
            draft.unlink()


def csv_text(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Format one of our own tables as CSV, with formulas escaped and None and NaN left empty."""
    lines = [header, *rows]
    texts = list({cell for line in lines for cell in line if isinstance(cell, str)})
    plain = pl.Series([text.encode(errors="backslashreplace").decode() for text in texts])
    safe = dict(zip(texts, escaped(plain.cast(pl.String)), strict=True))
    buffer = io.StringIO()
    csv.writer(buffer).writerows(
        [safe[cell] if isinstance(cell, str) else None if cell != cell else cell for cell in line]
        for line in lines
    )
    return buffer.getvalue()


def frame_text(frame: pl.DataFrame) -> str:
    """Format a frame as `csv_text` does, but quickly enough for many rows."""
    safe = [escaped(column.alias(str(place))) for place, column in enumerate(frame)]
    return csv_text(frame.columns, ()) + pl.DataFrame(safe).write_csv(
        include_header=False, line_terminator="\r\n"
    )


def escaped(column: pl.Series) -> pl.Series:
    """Put a quote before each text that a spreadsheet would run as a formula (CSV injection).

    Text that already looks escaped gets one more quote, so that `unescaped` restores every cell.
    """
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return column
    texts = column.cast(pl.String)
    are_formulas = texts.str.contains(f"^'*{FORMULA}") & ~texts.str.contains(_HARMLESS)
    return ("'" + texts).zip_with(are_formulas.fill_null(False), texts).alias(column.name)


def unescaped(texts: pl.Series) -> pl.Series:
    """Remove the quote that `escaped` put before a formula."""
    if not texts.str.starts_with("'").any():
        return texts
    return texts.str.replace(f"^'('*{FORMULA})", "${1}")


def write_csv(path: str | Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    write_atomically(path, csv_text(header, rows))


def refuse_overwriting_input(out: str | Path, inputs: Iterable[str | Path | None]) -> None:
    """Refuse an output that is the same file as an input, under any path or through a link."""
    for source in inputs:
        if source is None:
            continue
        with suppress(OSError):
            read = os.fstat(0) if str(source) == STANDARD_INPUT else os.stat(source)
            target = os.path.realpath(out)
            if os.path.isfile(target) and os.path.samestat(os.stat(target), read):
                raise InputError(
                    f"{out} is also an input, and would be overwritten. Choose another --out."
                )


def keep_earlier(folder: Path, names: Collection[str]) -> Path:
    """Copy these files to the first numbered folder that holds no other version of them."""
    files = {name: (folder / name).read_bytes() for name in names if (folder / name).is_file()}

    def is_free(place: Path) -> bool:
        return all((place / n).read_bytes() == files[n] for n in files if (place / n).exists())

    place = next(filter(is_free, (folder / EARLIER / str(number) for number in count(1))))
    for name, content in files.items():
        write_atomically(place / name, content)
    return place

"""`fairsift apply`."""

from pathlib import Path
from typing import Annotated

import typer

from fairsift._cli.flags import option
from fairsift._cli.reading import reading_flags
from fairsift._data.files.options import ReadOptions


@reading_flags
def apply(
    run: Annotated[Path, typer.Argument(metavar="DIR", help="The --out folder of a select.")],
    data: Annotated[
        str, typer.Argument(metavar="NEWDATA", help="A file with at least the kept columns.")
    ],
    *,
    out: Annotated[Path, option(None, "FILE", "The file to write: .csv, .tsv, .parquet or .xlsx.")],
    carry: Annotated[
        list[str] | None,
        option(None, "COL", "Write this column too, such as an id. Repeatable.", "--carry", "--id"),
    ] = None,
    reading: ReadOptions,
) -> None:
    """Write new data with the kept columns only, their values unchanged."""
    from fairsift._data.files.stored import read_result
    from fairsift._data.files.subset import write_subset
    from fairsift._data.files.write import refuse_overwriting_input
    from fairsift._documents.plain import RESULT_FORMAT, RESULT_NAME, SUBSETS_NAME
    from fairsift._report.terminal import plain_console, say, show_notices

    refuse_overwriting_input(out, [run / SUBSETS_NAME])
    stored = read_result(run if run.is_file() else run / RESULT_NAME, RESULT_FORMAT)
    written = write_subset(data, [*(carry or ()), *stored.selected], out, reading, stored.columns)
    messages = plain_console(stderr=True)
    show_notices(messages, (*stored.notices, *written.notices))
    say(messages, f"Wrote {written.n_rows:,} rows of {', '.join(written.names)} to {out}.")

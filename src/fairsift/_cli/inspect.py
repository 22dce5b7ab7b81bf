"""`fairsift inspect`."""

import sys
from typing import Annotated

from fairsift._cli.flags import Json, option
from fairsift._cli.reading import DataArgument, reading_flags
from fairsift._data.files.options import ReadOptions


@reading_flags
def inspect(
    data: DataArgument,
    *,
    target: Annotated[
        str | None, option("Columns", "COL", "The outcome, to look for columns that leak it.")
    ] = None,
    favourable: Annotated[
        str | None,
        option(
            "Columns",
            "VALUE",
            "The outcome that a person would want, to look for undefined rates.",
            "--favourable",
            "--favorable",
        ),
    ] = None,
    sensitive: Annotated[
        list[str] | None,
        option("Columns", "SPEC", "Groups, to look for proxies and small groups. Repeatable."),
    ] = None,
    json: Json = False,
    reading: ReadOptions,
) -> None:
    """Describe a file's columns, and warn of what would mislead a search."""
    from fairsift._data.files.read import read_table
    from fairsift._documents.plain import json_text
    from fairsift._evaluation.documents import inspection_document
    from fairsift._evaluation.inspection import inspect_table
    from fairsift._report.terminal import plain_console, show_notices
    from fairsift._report.terminal_inspection import show_inspection

    loaded = read_table(data, reading)
    inspection = inspect_table(loaded.table, target, favourable, sensitive or ())
    if json:
        document = inspection_document(inspection, loaded.notices)
        sys.stdout.write(json_text(document | {"inferred": loaded.inferred}))
    else:
        show_inspection(plain_console(), inspection, loaded.inferred)
    show_notices(plain_console(stderr=True), (*loaded.notices, *inspection.warnings))

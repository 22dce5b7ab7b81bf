"""The flags that say how to read a file, shared by every command that reads one.

@app.command()
@reading_flags
def inspect(data: DataArgument, *, reading: ReadOptions) -> None: ...
"""

import inspect
import sys
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from fairsift._data.files.options import ReadOptions

DataArgument = Annotated[
    str,
    typer.Argument(
        metavar="DATA", help="A CSV, TSV, Parquet or Excel file, or - for standard input."
    ),
]

_SEPARATORS = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "pipe": "|", "space": " "}
_DECIMAL_MARKS = {"point": ".", ".": ".", "comma": ",", ",": ","}
_KINDS = ("numeric", "categorical", "date")


def _flag(name: str, metavar: str | None, text: str, **settings: Any) -> Any:
    return typer.Option(
        name,
        metavar=metavar,
        help=text,
        show_default=False,
        rich_help_panel="Reading the file (inferred unless given)",
        **settings,
    )


def _read_options(
    kind: Annotated[
        list[str] | None,
        _flag("--kind", "COL=KIND", "Read a column as numeric, categorical or date. Repeatable."),
    ] = None,
    missing: Annotated[
        list[str] | None,
        _flag("--missing", "TEXT", "A value that means missing, in any column. Repeatable."),
    ] = None,
    separator: Annotated[
        str | None,
        _flag("--separator", "CHAR", "One character, or comma, semicolon, tab, pipe or space."),
    ] = None,
    decimal: Annotated[
        str | None, _flag("--decimal", "MARK", "The decimal mark: point or comma.")
    ] = None,
    day_first: Annotated[
        bool | None, _flag("--day-first/--month-first", None, "How to read 01/02/2024.")
    ] = None,
    encoding: Annotated[
        str | None, _flag("--encoding", "NAME", "Such as utf-8, utf-16 or cp1252.")
    ] = None,
    sheet: Annotated[
        str | None, _flag("--sheet", "NAME", "A workbook's sheet, by name or counted from 1.")
    ] = None,
    header: Annotated[
        bool | None,
        _flag("--header/--no-header", None, "Whether the table's first line names the columns."),
    ] = None,
    skip: Annotated[
        int | None, _flag("--skip", "N", "How many lines stand above the table.", min=0)
    ] = None,
) -> ReadOptions:
    if separator is not None:
        separator = _SEPARATORS.get(separator.lower(), separator)
    if decimal is not None and decimal.lower() not in _DECIMAL_MARKS:
        raise typer.BadParameter("Give point or comma.", param_hint="--decimal")
    return ReadOptions(
        separator=separator,
        decimal=None if decimal is None else _DECIMAL_MARKS[decimal.lower()],
        day_first=day_first,
        encoding=encoding,
        sheet=sheet,
        header=header,
        skip=skip and min(skip, sys.maxsize),
        missing=tuple(missing or ()),
        kinds=dict(map(_column_and_kind, kind or ())),
    )


def _column_and_kind(text: str) -> tuple[str, str]:
    column, _, kind = text.rpartition("=")
    kind = kind.strip().lower()
    if not column or kind not in _KINDS:
        raise typer.BadParameter(
            f"Write COL=KIND, where KIND is {', '.join(_KINDS[:-1])} or {_KINDS[-1]}.",
            param_hint="--kind",
        )
    return column, kind


def reading_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command these flags in place of its parameter `reading`, which receives them."""
    flags = inspect.signature(_read_options).parameters
    signature = inspect.signature(command, eval_str=True)
    parameters = [
        parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
        for parameter in (*signature.parameters.values(), *flags.values())
        if parameter.name != "reading"
    ]

    @wraps(command)
    def with_flags(**arguments: Any) -> None:
        reading = _read_options(**{name: arguments.pop(name) for name in flags})
        command(**arguments, reading=reading)

    # Typer builds the flags from these two.
    with_flags.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    with_flags.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return with_flags

"""Build a command's flags from the declarations of its settings."""

import inspect
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, is_dataclass, replace
from functools import wraps
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

import typer

from fairsift._config.declaration import Declared, build, declared
from fairsift._config.entries import names_in
from fairsift._config.options import ReadOptions
from fairsift._config.request import Request
from fairsift._config.settings import STRATEGIES
from fairsift._errors import InputError

_Command = Callable[..., None]
# --help-all sets this key in the `meta` of Click's context.
SHOW_ALL = "fairsift.help_all"


@dataclass(frozen=True)
class Only:
    """An annotation that limits a class of settings to those in `names`, if any are given.

    `required` names those that must be given, and `helps` rewords the help of some. A `Request`
    always takes the settings for reading files too.
    """

    names: str | tuple[str, ...] = ()
    required: str = ""
    helps: tuple[tuple[str, str], ...] = ()


def option(
    metavar: str | None, text: str, *names: str, panel: str | None = None, **more: Any
) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, rich_help_panel=panel, **more)


DataArgument = Annotated[
    str,
    typer.Argument(
        metavar="DATA",
        help="A CSV, Parquet, Excel, SAS, Stata or SPSS file, or - for standard input.",
    ),
]
RunArgument = Annotated[Path, typer.Argument(metavar="DIR", help="The --out folder of a run.")]
Json = Annotated[bool, option(None, "Print one JSON document, and nothing else.", "--json")]


class WarnsOfRepeats:
    """A mixin for a command that warns when a flag for one value is given several times."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        values, _, flags = self.make_parser(ctx).parse_args(list(args))  # type: ignore[attr-defined]
        for flag, count in Counter(flags).items():
            if count > 1 and not (flag.multiple or flag.is_flag or ctx.resilient_parsing):
                message = (
                    f"Warning: {flag.opts[0]} takes one value and was given {count}, so only the "
                    f"last counts: {values[flag.name]!r}."
                )
                if flag.name in ("approved", "favourable"):
                    message += " For several labels, give it once, with commas between them."
                typer.echo(message, err=True)
        return super().parse_args(ctx, args)  # type: ignore[misc]


def _show_all(ctx: typer.Context, wanted: bool) -> None:
    if wanted and not ctx.resilient_parsing:
        ctx.meta[SHOW_ALL] = True
        typer.echo(ctx.get_help())
        raise typer.Exit


_HELP_ALL = inspect.Parameter(
    "help_all",
    inspect.Parameter.KEYWORD_ONLY,
    default=False,
    annotation=Annotated[
        bool, option(None, "Show every flag.", "--help-all", callback=_show_all, is_eager=True)
    ],
)


def with_settings(command: _Command) -> _Command:
    """Replace each parameter whose type declares settings by one Typer flag for each setting."""
    groups: dict[str, tuple[type, list[Declared]]] = {}
    parameters = []
    for name, own in inspect.signature(command).parameters.items():
        settings_class, only = own.annotation, Only()
        if get_origin(settings_class) is Annotated:
            settings_class, only = get_args(settings_class)
        if not (isinstance(settings_class, type) and is_dataclass(settings_class)):
            parameters.append(own.replace(kind=own.KEYWORD_ONLY))
            continue
        known, helps = declared(settings_class), dict(only.helps)
        names = only.names.split() if isinstance(only.names, str) else [*(only.names or known)]
        if settings_class is Request:
            names.extend(declared(ReadOptions))
        wanted = [replace(known[each], help=helps.get(each, known[each].help)) for each in names]
        groups[name] = settings_class, wanted
        for each in wanted:
            parameters += [_parameter(each, settings_class, only), *_off_parameter(each)]
    parameters.append(_HELP_ALL)

    @wraps(command)
    def gathered(help_all: bool, **values: Any) -> None:
        built: dict[str, Any] = {
            name: build(settings_class, **dict(_given(wanted, values)))
            for name, (settings_class, wanted) in groups.items()
        }
        command(**values, **built)

    gathered.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    gathered.__annotations__ = {each.name: each.annotation for each in parameters}
    return gathered


def _given(wanted: list[Declared], values: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    """Remove these settings' flags from `values`, and yield each setting's name and value."""
    for each in wanted:
        value = given = values.pop(each.name)
        if each.off and values.pop(f"no_{each.name}"):
            if value is not None:
                raise InputError(f"{each.flags[0]} and {each.off[0]} disagree. Give only one.")
            value = False
        if each.names_columns and value:
            lists = [_names_in_file(text) for text in value]
            value = [name for names in lists for name in names]
            if each.name == "together":
                value = [
                    names if names != [text] else names_in(text)
                    for names, text in zip(lists, given, strict=True)
                ]
        yield each.name, not value if each.negates else value


def _names_in_file(text: str) -> list[str]:
    """Expand @FILE into that file's lines. If there is no such file, it is a column's own name."""
    if not (text.startswith("@") and Path(text[1:]).is_file()):
        return [text]
    from fairsift._io.files.source import detect_encoding

    data = Path(text[1:]).read_bytes()
    lines = data.decode(detect_encoding(data), "replace").removeprefix("\ufeff").splitlines()
    if names := [line.strip() for line in lines if line.strip()]:
        return names
    raise InputError(f"{text[1:]} names no column. Put one name on each line.")


def _parameter(each: Declared, settings_class: type, only: Only) -> inspect.Parameter:
    kind = get_args(each.kind)[0] if get_origin(each.kind) is Annotated else each.kind
    kind = list[str] if each.is_repeated else kind if kind in (int, float, bool, Path) else str
    more: dict[str, Any] = {"panel": each.panel, "show_default": False}
    if each.choices:
        more["autocompletion"] = lambda incomplete: [
            choice for choice in each.choices if choice.startswith(incomplete)
        ]
    flag = option(each.metavar, _help(each, settings_class is Request), *each.flags, **more)
    default = inspect.Parameter.empty if each.name in only.required.split() else None
    return inspect.Parameter(
        each.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=default,
        annotation=Annotated[kind | None, flag],
    )


def _off_parameter(each: Declared) -> Iterator[inspect.Parameter]:
    if each.off:
        flag, text = each.off
        annotation = Annotated[bool, option(None, text, flag, panel=each.panel)]
        yield inspect.Parameter(
            f"no_{each.name}", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=annotation
        )


def _help(each: Declared, follows_strategy: bool) -> str:
    text = each.help
    if each.choices:
        text += f" One of {', '.join(each.choices)}."
    if each.is_repeated:
        return f"{text} Repeatable."
    if not each.default or each.kind is bool:
        return text
    own = [
        f"{entry.defaults[each.name]} for {name}, or else "
        for name, entry in STRATEGIES.items()
        if follows_strategy and each.name in entry.defaults
    ]
    return f"{text} Default: {''.join(own)}{each.default}."

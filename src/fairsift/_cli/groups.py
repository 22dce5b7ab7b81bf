"""Flags that several commands share, declared once as the parameters of a function."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any

_Command = Callable[..., None]


def flag_groups(**groups: Callable[..., Any]) -> Callable[[_Command], _Command]:
    """Show Typer each group's parameters in place of the command's parameter of that name.

    The command is then called with what the group's function makes of its flags.
    """
    flags = {name: inspect.signature(group).parameters for name, group in groups.items()}

    def decorate(command: _Command) -> _Command:
        @wraps(command)
        def gathered(**values: Any) -> None:
            built = {
                name: group(**{flag: values.pop(flag) for flag in flags[name]})
                for name, group in groups.items()
            }
            command(**values, **built)

        parameters = [
            parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY)
            for name, own in inspect.signature(command).parameters.items()
            for parameter in (flags[name].values() if name in flags else [own])
        ]
        gathered.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        gathered.__annotations__ = {p.name: p.annotation for p in parameters}
        return gathered

    return decorate

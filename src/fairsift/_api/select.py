"""`fairsift.select`: the command of that name, for Python."""

import os
import warnings
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import fields
from pathlib import Path
from typing import Any

from fairsift._api.result import Result
from fairsift._config.settings import DEFAULT_HOLDOUT, RunSettings, settings_from
from fairsift._data.roles import Roles
from fairsift._data.table.labels import label_text
from fairsift._errors import FairsiftWarning, InputError, Notice, suggestion
from fairsift._search.preferences import Preferences
from fairsift._search.settings import SearchSettings
from fairsift._workflow.select import Job, load, run_job

_SETTINGS = sorted(
    {field.name for kind in (RunSettings, SearchSettings, Preferences) for field in fields(kind)}
    - {"seed", "search", "preferences"}
)


def select(
    data: Any,
    *,
    target: str,
    favourable: Any,
    sensitive: str | Sequence[str],
    exclude: str | Sequence[str] = (),
    require: str | Sequence[str] = (),
    max_features: int | None = None,
    keep_sensitive: bool = False,
    weight: str | None = None,
    person: str | None = None,
    test: Any = None,
    holdout: float | None = None,
    outer_folds: int | None = None,
    placebos: int = 0,
    out: str | os.PathLike[str] | None = None,
    seed: int | None = None,
    jobs: int | None = None,
    client: Any = None,
    time_limit: float | None = None,
    **settings: Any,
) -> Result:
    """Search for the columns to keep, and judge them on rows that the search never saw.

    `data` and `test` are pandas or Polars frames, or paths of files. Each other argument does
    what the flag of that name does for `fairsift select`. `settings` takes the names under
    "settings" in a result, such as `strategy`, `generations`, `approval_rate` or `learner`,
    which may be a scikit-learn classifier. `client` is a Dask client or a scheduler's address.
    """
    given = {name: value for name, value in locals().items() if name not in ("data", "settings")}
    for name in settings.keys() - _SETTINGS:
        raise InputError(
            f"select has no setting {name!r}. {suggestion(name, [*given, *_SETTINGS])}"
        )
    if test is not None and holdout is not None:
        raise InputError("test and holdout both choose the held-out rows. Give only one.")
    specs = _texts(sensitive)
    if not specs:
        raise InputError('sensitive must name a column of groups or a rule, such as "age<=25".')
    job = Job(
        roles=Roles(
            *(str(target), label_text(favourable), specs, _texts(exclude), _texts(require)),
            *(max_features, keep_sensitive, weight, person),
        ),
        settings=settings_from(**settings),
        command=lambda drawn: _call_text(data, given | settings | {"seed": drawn}),
        seed=seed,
        holdout=DEFAULT_HOLDOUT if holdout is None else holdout,
        out=None if out is None else Path(out),
        jobs=jobs,
        client=client,
        time_limit=time_limit,
        outer_folds=outer_folds,
        placebos=placebos,
    )
    return run_job(job, load(data, test, job.out), _Warnings())


class _Warnings:
    """A view that says nothing but what is wrong."""

    def warn(self, notices: Sequence[Notice]) -> None:
        for notice in notices:
            warnings.warn(notice.message, FairsiftWarning, stacklevel=4)

    def watching(self, *_: object) -> nullcontext[None]:
        return nullcontext()

    def _ignore(self, *_: object) -> None:
        pass

    checked = starting = show = saved = _ignore


def _texts(names: str | Sequence[str] | None) -> tuple[str, ...]:
    if names is None:
        return ()
    return (names,) if isinstance(names, str) else tuple(map(str, names))


def _call_text(data: Any, arguments: dict[str, Any]) -> str:
    """The arguments that were given. A frame or a client is written as its argument's name."""
    defaults = select.__kwdefaults__ or {}

    def written(name: str, value: Any) -> str:
        if isinstance(value, str | os.PathLike):
            return repr(os.fspath(value))
        return name if name in ("data", "test", "client") else repr(value)

    changed = [
        f"{name}={written(name, value)}"
        for name, value in arguments.items()
        if name not in defaults or value is not defaults[name]
    ]
    return f"fairsift.select({', '.join([written('data', data), *changed])})"

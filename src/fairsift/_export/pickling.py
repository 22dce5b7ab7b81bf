"""Pickles that load without fairsift, and the packages that they need."""

import io
import sys
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import cloudpickle  # type: ignore[import-untyped]

from fairsift._errors import InputError

_INSTALLED = {"site-packages", "dist-packages"}


class _Pickler(cloudpickle.Pickler):
    """A pickler that records the packages that a value refers to.

    The user's own classes and functions are pickled by value, so the service needs no copy of them.
    """

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.packages: set[str] = set()
        self.registered: list[Any] = []

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, ModuleType):
            self._note(value.__name__, value.__name__)
        elif isinstance(value, type | FunctionType):
            self._note(str(value.__module__), value.__name__)
        return super().reducer_override(value)

    def _note(self, name: str, shown: str) -> None:
        """Record an installed module's package, or have a module of the user's pickled by value.

        A module of fairsift is refused, with `shown` as the name of the offending object.
        """
        package, module = name.partition(".")[0], sys.modules.get(name)
        if package == "fairsift":
            raise InputError(
                f"The model holds {shown} of fairsift, which a service without fairsift cannot "
                "load. Our forest can be exported alone or as the last step of a pipeline. Use it "
                "so, or use scikit-learn's RandomForestClassifier."
            )
        path = getattr(module, "__file__", None)
        if not path or package in sys.stdlib_module_names or _INSTALLED & {*Path(path).parts}:
            self.packages.add(package)
        elif name not in cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(module)
            self.registered.append(module)


def pickled(value: Any) -> tuple[bytes, set[str]]:
    """Pickle a value, and return the bytes and the packages that are needed to load them."""
    file = io.BytesIO()
    pickler = _Pickler(file)
    try:
        pickler.dump(value)
    except InputError:
        raise
    except Exception as error:  # The user's own objects may raise anything.
        raise InputError(
            f"The model cannot be pickled ({type(error).__name__}: {error}). Take open files, "
            "locks and connections out of it."
        ) from error
    finally:
        for module in pickler.registered:
            cloudpickle.unregister_pickle_by_value(module)
    return file.getvalue(), pickler.packages | {"sklearn", "scipy"}

"""Finding the packages that an export needs, by running its check with all others hidden."""

import json
import re
import subprocess
import sys
from collections.abc import Collection, Iterable
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from fairsift._errors import InputError

# Each failed run of the check adds one missing package. The limit is a judgement.
_MOST_RUNS = 8
# This script runs `score.py --check` with the modules listed on its standard input hidden. If that
# fails, it prints the hidden modules that something tried to import.
_CHECK = """
import json, runpy, sys
from importlib.machinery import PathFinder

hidden, asked = set(json.load(sys.stdin)), []

class Hiding(PathFinder):
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        if name not in hidden:
            return super().find_spec(name, path, target)
        asked.append(name)

sys.meta_path[sys.meta_path.index(PathFinder)] = Hiding
sys.modules["fairsift"], sys.argv = None, ["score.py", "--check"]
try:
    runpy.run_path("score.py", run_name="__main__")
except Exception as error:
    cause = error
    while cause and not isinstance(cause, ModuleNotFoundError):
        cause = cause.__cause__ or cause.__context__
    named = [(cause.name or "").partition(".")[0]] if cause else []
    print("", json.dumps([name for name in asked + named if name in hidden]), sep="\\n")
    raise
"""


def checked_requirements(folder: Path, packages: Collection[str]) -> list[str]:
    """Return the distributions with which the export in this folder passes its check.

    They are those that provide the `packages`, and whatever else the model turns out to import.
    Raises `InputError` if the check cannot be made to pass.
    """
    providers = metadata.packages_distributions()

    def distributions(modules: Iterable[str]) -> set[str]:
        return {canonicalize_name(each) for name in modules for each in providers.get(name, ())}

    listed, first_fault = distributions(packages), ""
    for _ in range(_MOST_RUNS):
        installed = _with_dependencies(listed)
        hidden = [name for name in providers if installed.isdisjoint(distributions([name]))]
        command = [sys.executable, "-B", "-c", _CHECK]
        done = subprocess.run(
            command, cwd=folder, capture_output=True, input=json.dumps(hidden).encode()
        )
        if not done.returncode:
            return sorted(listed)
        first_fault = first_fault or _last_line(done.stderr) or "no message"
        printed = _last_line(done.stdout)
        lacking = [n for n in json.loads(printed) if n != "fairsift"] if printed[:1] == "[" else []
        if not lacking:
            first_fault = _last_line(done.stderr) or first_fault
            break
        listed |= distributions(lacking[-1:])
    raise InputError(
        f"Without fairsift, the exported model does not score as this one does: {first_fault} "
        "Nothing was written. Check that the model's scores do not depend on chance, on the other "
        "rows, on other files, or on modules of yours that it imports only when it runs."
    )


def requirements_text(names: Iterable[str], own_lines: Iterable[str] = ()) -> str:
    """Write requirements.txt: each name pinned to its installed version, then the user's lines."""
    python = f"# For Python {sys.version_info.major}.{sys.version_info.minor}."
    lines = python, *(f"{name}=={metadata.version(name)}" for name in names), *own_lines
    return "".join(f"{line}\n" for line in lines)


def users_lines(text: str, ours: Collection[str]) -> list[str]:
    """Return the lines that the user added to a requirements.txt.

    `ours` names the distributions that an export pinned.
    """

    def is_ours(line: str) -> bool:
        pin = re.fullmatch(r"\s*([\w.-]+)==[\w.+!]+\s*", line)
        return line.startswith("# For Python ") or bool(pin and canonicalize_name(pin[1]) in ours)

    return [line for line in text.splitlines() if line.strip() and not is_ours(line)]


def _with_dependencies(names: Iterable[str]) -> set[str]:
    """Return these distributions and all that they depend on, without extras."""
    found, waiting = set[str](), [*names]
    while waiting:
        if (name := canonicalize_name(waiting.pop())) in found:
            continue
        found.add(name)
        for distribution in metadata.distributions(name=name):
            needs = map(Requirement, distribution.requires or ())
            waiting += [n.name for n in needs if not n.marker or n.marker.evaluate({"extra": ""})]
    return found


def _last_line(output: bytes) -> str:
    return "".join(output.decode(errors="replace").strip().splitlines()[-1:])

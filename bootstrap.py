"""Set up `.venv` from the lock file, then run something in it. Needs only Python.

python bootstrap.py demo          any fairsift command, with its arguments
python bootstrap.py test          the tests; further arguments go to pytest
python bootstrap.py lint          ruff, mypy and import-linter
python bootstrap.py benchmark     the speed benchmark, after installing its peers
python bootstrap.py lock          write the lock files again from pyproject.toml
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
LOCKS = {"dev": "requirements.lock", "peers": "benchmarks/peers.lock"}


def run(program: str, *arguments: str, cwd: Path | None = ROOT) -> None:
    """Run a program of the environment, and exit with its status if it fails."""
    child = subprocess.Popen([str(BIN / program), *arguments], cwd=cwd)
    while child.returncode is None:
        try:
            child.wait()
        except KeyboardInterrupt:
            continue  # The child got the same Ctrl-C, and has its own way to end.
    if child.returncode:
        sys.exit(child.returncode)


def uv_pip(*arguments: str) -> None:
    if not any(BIN.glob("uv*")):
        venv.create(VENV, with_pip=True)
        run("python", "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "uv")
    run("uv", "pip", *arguments, "--quiet", "--python", str(VENV))


def install(group: str) -> None:
    recipe = (ROOT / LOCKS[group]).read_bytes() + (ROOT / "pyproject.toml").read_bytes()
    digest = hashlib.sha256(recipe + os.fsencode(ROOT)).hexdigest()
    stamp = VENV / f"{group}.installed"
    if stamp.exists() and stamp.read_text() == digest:
        return
    print(f"Installing {LOCKS[group]} into .venv ...", file=sys.stderr)
    uv_pip("install", "--compile-bytecode", "--requirements", LOCKS[group], "--editable", ".")
    stamp.write_text(digest)


def lock() -> None:
    compile_ = ("compile", "--universal", "--no-header", "--no-annotate", "--python-version=3.11")
    uv_pip(*compile_, "pyproject.toml", "--group=dev", "-o", LOCKS["dev"])
    uv_pip(*compile_, "--group=peers", "--constraints", LOCKS["dev"], "-o", LOCKS["peers"])


def main(command: str = "", *arguments: str) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("fairsift needs Python 3.11 or newer.")
    if not command:
        sys.exit(__doc__)
    if command == "lock":
        lock()
        return
    install("dev")
    if command == "test":
        run("python", "-m", "pytest", "--numprocesses=auto", *arguments)
    elif command == "lint":
        run("ruff", "check")
        run("ruff", "format", "--check")
        run("mypy")
        run("lint-imports")
    elif command == "benchmark":
        install("peers")
        run("python", "-m", "benchmarks.speed", *arguments)
    else:
        run("fairsift", command, *arguments, cwd=None)


if __name__ == "__main__":
    main(*sys.argv[1:])

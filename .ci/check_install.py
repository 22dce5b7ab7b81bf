"""Install fairsift outside the checkout, and use it as a user with no rights would.

python .ci/check_install.py [--data-dir DIR] [--all-routes]

The install is read-only, no home is writable, the console is ASCII, and using the network is an
error. `--all-routes` also tries `pip install git+file://...`, of the last commit, and `uvx`.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import tomllib
from contextlib import contextmanager
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
LOCK = ROOT / "requirements.lock"
BIN = "Scripts" if os.name == "nt" else "bin"
UV = shutil.which("uv", path=ROOT / ".venv" / BIN) or "uv"
NOBODY = {"user": 65534, "group": 65534, "extra_groups": []}
STUDY_PART = "--dataset maths --attribute sex=F --method all-features --method forward"

# One process runs the commands that need the forest, since without a cache each would compile it.
COMMANDS_IN_ONE_PROCESS = """
import json, sys, warnings

def refuse_the_network(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
        raise SystemExit(f"The network was used: {event} {arguments}")

sys.addaudithook(refuse_the_network)
warnings.filterwarnings("error", category=EncodingWarning, module="fairsift")

import fairsift
from fairsift._cli.main import run
from fairsift._forest.ensemble import grow_two_class_trees as grow

assert fairsift.__file__.startswith(sys.prefix), f"fairsift came from {fairsift.__file__}"
assert grow.stats.cache_path is None, f"Numba can still write to {grow.stats.cache_path}"
for stream in sys.stdout, sys.stderr:
    stream.reconfigure(errors="backslashreplace")
for command in json.loads(sys.argv[1]):
    assert run(command) == 0, f"{command} failed"
assert grow.signatures, "The forest was never compiled."
"""


def check(holds, message):
    if not holds:
        sys.exit(f"The install check failed: {message}")


def run(*command, status=0, **options):
    done = subprocess.run(
        list(map(str, command)), capture_output=True, encoding="utf-8", errors="replace", **options
    )
    output = done.stdout + done.stderr
    check(done.returncode == status, f"{command[0]} ended with {done.returncode}.\n{output}")
    return output


@contextmanager
def step(name):
    began = time.monotonic()
    yield
    print(f"ok  {name} ({time.monotonic() - began:.0f} s)", flush=True)


class LockedInstall:
    """An environment that its user cannot write to. Only `work` is writable."""

    def __init__(self, environment):
        self.environment, self.python = environment, environment / BIN / "python"
        self.package = next(environment.glob("**/site-packages/fairsift"))
        self.home, self.work = (Path(f"{environment}-{name}") for name in ("home", "work"))
        self.home.mkdir()
        self.work.mkdir()
        self.work.chmod(0o777)
        # Files are left alone: uv links them to its cache.
        for folder in self.home, *(folder for folder, _, _ in os.walk(environment)):
            os.chmod(folder, 0o555)
        self.identity = NOBODY if self._can_become_nobody() else {}
        self.how = "as nobody" if self.identity else "by file modes"
        if self._can_write():
            self._block_caches()

    def run(self, program, *arguments, status=0, **variables):
        kept = {key: os.environ[key] for key in ("PATH", "SYSTEMROOT") if key in os.environ}
        homes = dict.fromkeys(("HOME", "USERPROFILE", "LOCALAPPDATA"), str(self.home))
        scratch = dict.fromkeys(("TMPDIR", "TEMP"), str(self.work))
        ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
        variables |= kept | homes | scratch | ascii_only
        options = {"status": status, "cwd": self.work, "env": variables, **self.identity}
        return run(self.environment / BIN / program, *arguments, **options)

    def _can_become_nobody(self):
        """File modes do not bind root. The interpreter may lie where only root can read it."""
        if os.name != "posix" or os.geteuid():
            return False
        try:
            return not subprocess.run([self.python, "-c", ""], cwd=self.work, **NOBODY).returncode
        except OSError:
            return False

    def _can_write(self):
        script = "import os, sys; print(os.access(sys.argv[1], os.W_OK))"
        return "True" in self.run("python", "-c", script, self.package)

    def _block_caches(self):
        """Nobody can make a folder where a file stands."""
        self.how = "by files in the place of cache folders"
        for folder in {path.parent for path in self.package.rglob("*.py")}:
            shutil.rmtree(folder / "__pycache__", ignore_errors=True)
            (folder / "__pycache__").touch()
        self.home.rmdir()
        self.home.touch()


def check_contents(package):
    source = ROOT / "src" / "fairsift"
    assets = [
        path.relative_to(source)
        for path in source.rglob("*")
        if path.is_file() and path.suffix != ".py" and "__pycache__" not in path.parts
    ]
    names = {part for asset in assets for part in asset.parts}
    check(names >= {"py.typed", "templates", "paper.toml"}, f"the source has only {names}.")
    missing = [str(asset) for asset in assets if not (package / asset).is_file()]
    check(not missing, f"the install lacks {missing}.")


def check_command(install):
    version = install.run("fairsift", "--version").strip()
    recorded = next(install.package.parent.glob("fairsift-*.dist-info")).stem.replace("-", " ", 1)
    check(version == recorded, f"--version says {version!r}, and the metadata {recorded!r}.")
    for line, word in ("fairsift sel", "select"), ("fairsift select --favou", "--favourable"):
        asking = {"COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
        offered = install.run("fairsift", _FAIRSIFT_COMPLETE="complete_bash", **asking)
        check(word in offered.split(), f"{line!r} completes to {offered!r}.")


def check_results(install, data_dir):
    commands = [["demo", "--rows", "1000", "--out", "demo"]]
    if data_dir:
        study = tomllib.loads((install.package / "_study" / "paper.toml").read_text("utf-8"))
        name = study["datasets"]["maths"]["file"]
        shutil.copyfile(data_dir / name, install.work / name)
        commands.append(
            f"study paper {STUDY_PART} --first-folds 2 --data-dir . --out study".split()
        )
    output = install.run(
        "python", "-X", "warn_default_encoding", "-c", COMMANDS_IN_ONE_PROCESS, json.dumps(commands)
    )
    check("Traceback" not in output, output)
    check_run_folder(install.work / "demo")
    if data_dir:
        pages = [page.read_text("utf-8") for page in (install.work / "study").glob("*.html")]
        check(any("maths" in page for page in pages), f"the study has no page.\n{output}")


def check_run_folder(folder):
    result = json.loads((folder / "result.json").read_bytes())
    check(result["selected"] and not result["interrupted"], "the search selected nothing.")
    page = (folder / "report.html").read_text("utf-8")
    check("<svg" in page and result["selected"][0] in page, "the report lacks plots or columns.")


def use(environment, data_dir):
    install = LockedInstall(environment)
    with step(f"contents, --version and completion; read-only {install.how}"):
        check_contents(install.package)
        check_command(install)
    with step("the demo and its report" + (", and a part of the study" if data_dir else "")):
        check_results(install, data_dir)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-dir", type=Path, help="the public data sets, for the study")
    parser.add_argument("--all-routes", action="store_true")
    options = parser.parse_args()
    os.umask(0o022)
    with tempfile.TemporaryDirectory(prefix="fairsift-") as name:
        folder = Path(name).resolve()
        folder.chmod(0o755)
        pinned = "--python", sys.executable, "--constraints", LOCK
        with step("build the wheel, and install it"):
            run(UV, "build", "--python", sys.executable, "--out-dir", folder, ROOT)
            wheel = next(folder.glob("*.whl"))
            run(UV, "venv", "--python", sys.executable, folder / "wheel")
            run(UV, "pip", "install", "--python", folder / "wheel", "--constraints", LOCK, wheel)
        use(folder / "wheel", options.data_dir)
        if not options.all_routes:
            return
        with step("pip install from git"):
            run(sys.executable, "-m", "venv", folder / "git")
            pip = folder / "git" / BIN / "pip"
            run(pip, "install", "--no-compile", "--constraint", LOCK, f"git+{ROOT.as_uri()}")
        use(folder / "git", options.data_dir)
        with step("the demo under uvx"):
            demo = "fairsift", "demo", "--rows", "1000", "--out", folder / "uvx"
            run(UV, "tool", "run", *pinned, "--from", wheel, *demo, cwd=folder)
            check_run_folder(folder / "uvx")


if __name__ == "__main__":
    main()

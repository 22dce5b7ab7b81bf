"""What `select` and `demo` show while they run, and when they end."""

import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from fairsift._api.result import Result
from fairsift._cli.compiling import announcing_compilation
from fairsift._config.settings import RunSettings
from fairsift._documents.plain import REPORT_NAME, json_text
from fairsift._errors import Notice
from fairsift._evaluation.checks import Detectable
from fairsift._report.terminal import plain_console, say, show_notices, show_selection
from fairsift._report.terminal_progress import ProgressDisplay
from fairsift._search.driver import Controls
from fairsift._search.result import SearchResult
from fairsift._search.settings import GENETIC_STRATEGIES


class TerminalView:
    """The result goes to standard output, and all else to standard error."""

    def __init__(self, json: bool = False) -> None:
        self._json = json
        self._messages = plain_console(stderr=True)

    def warn(self, notices: Sequence[Notice]) -> None:
        show_notices(self._messages, notices)

    def checked(self, detectable: Sequence[Detectable]) -> None:
        for each in detectable:
            say(self._messages, each.text)

    @contextmanager
    def watching(self, settings: RunSettings, controls: Controls) -> Iterator[ProgressDisplay]:
        step_name = "Generation" if settings.strategy in GENETIC_STRATEGIES else "Step"
        advice = _how_to_shorten(settings, controls)
        self._display = ProgressDisplay(self._messages, step_name, advice)
        with announcing_compilation(self._messages), self._display:
            yield self._display

    def starting(self, stage: str) -> None:
        self._display.restart(stage)

    def show(self, result: Result) -> None:
        if self._json:
            sys.stdout.write(json_text(result.to_dict()))
        else:
            show_selection(plain_console(), result.to_dict())

    def saved(self, folder: Path, found: SearchResult) -> None:
        reused = f" {found.reused:,} scores came from its log." if found.reused else ""
        carry_on = " Run the same command to carry on." if found.interrupted else ""
        say(self._messages, f"Saved in {folder}.{reused}{carry_on}")
        say(self._messages, str(folder / REPORT_NAME), "Report: ")


def command_text(arguments: Sequence[str] | None, drawn_seed: int | None = None) -> str:
    """Quoted for a POSIX shell."""
    words = ["fairsift", *map(str, arguments or ())]
    if drawn_seed is not None:
        place = words.index("--") if "--" in words else len(words)
        words[place:place] = "--seed", str(drawn_seed)
    return shlex.join(words)


def _how_to_shorten(settings: RunSettings, controls: Controls) -> str:
    sizes = (
        "--max-features"
        if settings.strategy.endswith("forward")
        else "--generations or --population"
    )
    if settings.strategy == "random":
        sizes = "--max-evaluations"
    advice = f"To shorten it, lower {sizes}, or set --time-limit."
    if settings.strategy in GENETIC_STRATEGIES:
        advice += " The default strategy scores about a tenth as many subsets."
    if settings.learner == "forest":
        advice += " Fewer --trees or a larger --leaf-size make each subset quicker."
    else:
        advice += " The default learner is usually much quicker."
    if controls.log is None:
        advice += " With --out DIR, a stopped run can carry on."
    return advice

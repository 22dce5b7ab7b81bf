"""A learner that workers can import, and that leaves a trail of what each process did."""

import os
import time
import weakref
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from fairsift._config.settings import learner_of, settings_from

SETTINGS = settings_from(population_size=10, generations=4, n_trees=5)


def answer(result):
    return result.best, result.scores, result.trials, result.steps, result.notices


@dataclass(frozen=True)
class Spy:
    """The forest. On a subset of `trap_size` columns or more it does `trap` first."""

    folder: Path
    trap: str | None = None
    trap_size: int = 2
    identity = "spy"

    def __setstate__(self, state):
        self.__dict__.update(state)
        self.note("arrived")

    def note(self, event):
        with (self.folder / f"{os.getpid()}.trail").open("a") as trail:
            print(event, file=trail)

    def trail(self, process):
        path = self.folder / f"{process.pid}.trail"
        return Counter(path.read_text().split() if path.exists() else ())

    def let_go(self):
        (self.folder / "go").touch()

    def prepare(self, train, test, seed):
        self.note("prepared")
        return _SpyFold(self, learner_of(SETTINGS).prepare(train, test, seed))


class _SpyFold:
    def __init__(self, spy, fold):
        self._spy, self._fold = spy, fold
        weakref.finalize(self, spy.note, "freed")

    def decisions(self, subset):
        spy = self._spy
        if len(subset) >= spy.trap_size:
            spy.note("fitted")
            if spy.trap == "raise":
                raise ZeroDivisionError("no good")
            if spy.trap == "die":
                os._exit(1)
            deadline = time.monotonic() + 120
            while spy.trap == "wait" and time.monotonic() < deadline:
                if (spy.folder / "go").exists():
                    break
                time.sleep(0.02)
        return self._fold.decisions(subset)

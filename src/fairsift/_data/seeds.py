"""Independent random streams from a run's one seed."""

import secrets
from enum import IntEnum
from typing import Any

import numpy as np


class Stream(IntEnum):
    """The uses of a run's seed. Changing a number here changes the results of seeded runs."""

    HOLDOUT = 1
    FOLDS = 2
    LEARNER = 3
    STRATEGY = 4
    FINAL_LEARNER = 5
    SCREENING = 6


class Purpose(IntEnum):
    """The sub-streams of `Stream.FINAL_LEARNER`, one for each part of the evaluation."""

    MODELS = 1
    COMPARISON = 2
    PROXIES = 3
    EFFECTS = 4
    OUTER = 5
    PLACEBO = 6


def draw_seed() -> int:
    """Draw a seed for a run that was given none. It is short enough to type again."""
    return secrets.randbelow(1_000_000)


def plain_seed(random_state: Any) -> Any:
    """Draw an integer seed from a `RandomState` or `Generator`. Return anything else as it is."""
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(4))
    return random_state


def generator(seed: int, stream: IntEnum, *path: int) -> np.random.Generator:
    """Return an independent generator for a stream, or for the sub-stream at `path`."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(stream, *path)))


def child_seed(seed: int, stream: IntEnum, *path: int) -> int:
    """Return an integer seed for a stream, for code that takes no generator."""
    return int(generator(seed, stream, *path).integers(2**31))

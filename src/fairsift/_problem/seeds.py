"""Independent random streams from a run's one seed."""

import secrets
from enum import IntEnum

import numpy as np


class Stream(IntEnum):
    """Changing a number changes every seeded answer."""

    HOLDOUT = 1
    FOLDS = 2
    LEARNER = 3
    STRATEGY = 4
    FINAL_LEARNER = 5


def draw_seed() -> int:
    """A seed for a run that was given none: short enough to type again."""
    return secrets.randbelow(1_000_000)


def generator(seed: int, stream: Stream, *path: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(stream, *path)))


def child_seed(seed: int, stream: Stream, *path: int) -> int:
    return int(generator(seed, stream, *path).integers(2**31))

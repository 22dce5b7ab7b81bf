"""The evidence's random streams, all below the run's stream for final models."""

from enum import IntEnum

import numpy as np

from fairsift._data.seeds import Stream, generator


class Purpose(IntEnum):
    """Changing a number changes every seeded interval."""

    MODELS = 1
    COMPARISON = 2
    PROXIES = 3
    EFFECTS = 4
    OUTER = 5
    PLACEBO = 6


def stream(seed: int, purpose: Purpose, *path: int) -> np.random.Generator:
    return generator(seed, Stream.FINAL_LEARNER, purpose, *path)


def model_seeds(seed: int, count: int, *path: int) -> list[int]:
    """A shorter list is the start of a longer one."""
    return [int(stream(seed, Purpose.MODELS, *path, k).integers(2**31)) for k in range(count)]

"""One row through an exported service, against the bare LightGBM booster on a frame of that row.

python -m benchmarks.service
"""

import runpy
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from timeit import repeat

import pandas as pd

from benchmarks.predict import CATEGORIES, applicants, train

_CALLS, _REPEATS = 100, 7


def milliseconds(call: Callable[[], object]) -> float:
    return 1000 * min(repeat(call, number=_CALLS, repeat=_REPEATS)) / _CALLS


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        result = train(Path(name))
        result.export(Path(name, "service"))
        score = runpy.run_path(str(Path(name, "service", "score.py")))["score"]
    model, row = result.model, pd.DataFrame(applicants(1, seed=1).to_dicts())
    coded = row[[*model.feature_names_in_]].astype(dict.fromkeys(CATEGORIES, "category"))
    ours = milliseconds(partial(score, row, reasons=0))
    bare = milliseconds(partial(model.estimator_.booster_.predict, coded))
    print(f"service: {ours:.2f} ms, booster: {bare:.2f} ms, ratio: {ours / bare:.1f}")


if __name__ == "__main__":
    main()

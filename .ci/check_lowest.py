"""Run searches, exports and `predict` on the lowest versions that pyproject.toml allows.

python .ci/check_lowest.py

The forest's export is also checked in an environment with only what its requirements.txt lists.
"""

import sys
import tempfile
import tomllib
from pathlib import Path

from check_install import BIN, ROOT, UV, run, step

EXTRAS = "export", "lightgbm", "xgboost", "catboost", "control"

USE = """
import runpy, warnings
import numpy as np, pandas as pd
import fairsift
from fairsift._cli.main import run

warnings.simplefilter("ignore")
rng, n = np.random.default_rng(0), 1500
is_b, home = rng.random(n) < 0.4, rng.choice(["own", "rent", "other"], n)
income, area = rng.normal(size=(2, n)).round(2)
area = area - 1.5 * is_b
merit = 1.4 * income + 0.5 * area + 3 * (home == "own") + rng.logistic(size=n)
group = np.where(is_b, "B", "A")
table = pd.DataFrame({"income": income, "area": area, "home": home, "group": group})
table.assign(repaid=np.where(merit > 0, "yes", "no")).to_csv("loans.csv", index=False)
rows = pd.read_csv("loans.csv", dtype=str, keep_default_na=False)

# Large leaves give the forest roots that have a leaf as a child.
for learner, vary, leaf_size in [
    ("forest", "influence,weights", 150),
    ("lightgbm", "influence", None),
    ("xgboost", "influence", None),
    ("catboost", "influence", None),
    ("logistic", "columns", None),
]:
    result = fairsift.select(
        "loans.csv", target="repaid", favourable="yes", sensitive="group", learner=learner,
        trees=10, leaf_size=leaf_size, vary=vary, accuracy_tolerance=0.1, seed=0, out=learner,
    )
    assert vary != "influence" or result.model.influence_, f"{learner} changed nothing"
    assert run(["predict", learner, "loans.csv", "--out", "decided.csv"]) == 0
    assert run(["export", learner, "--out", f"{learner}-service"]) == 0
    wanted = result.model.predict_proba(rows)[:, 1]
    served = runpy.run_path(f"{learner}-service/score.py")["score"](rows)
    for found in served, pd.read_csv("decided.csv"):
        np.testing.assert_allclose(found["score"], wanted, atol=1e-9, err_msg=learner)

pay = table.assign(pay=np.exp(merit / 10))
fairsift.audit(pay, amount=True, prediction="pay", sensitive="group", control="income")
priced = fairsift.select(pay, target="pay", amount=True, sensitive="group", vary="retune", seed=0)
priced.export("pay-service")
"""


def lowest_requirements():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    extras = (line for name in EXTRAS for line in project["optional-dependencies"][name])
    lines = [*project["dependencies"], *extras]
    # On Linux the usual wheel brings the CUDA libraries with it.
    is_linux = sys.platform == "linux"
    return [line.replace("xgboost", "xgboost-cpu") if is_linux else line for line in lines]


def environment(folder, *requirements):
    run(UV, "venv", "--python", sys.executable, folder)
    run(UV, "pip", "install", "--python", folder, *requirements)
    return folder / BIN / "python"


def main():
    with tempfile.TemporaryDirectory(prefix="fairsift-") as name:
        folder = Path(name)
        with step("install the lowest versions"):
            lowest = "--resolution", "lowest-direct", *lowest_requirements()
            python = environment(folder / "lowest", *lowest, ROOT)
            print(*run(UV, "pip", "freeze", "--python", python).split())
        with step("six searches, with predict and their exports"):
            run(python, "-c", USE, cwd=folder)
        with step("an export, with only what it lists"):
            service = folder / "forest-service"
            python = environment(folder / "listed", "-r", service / "requirements.txt")
            run(python, service / "score.py", "--check")


if __name__ == "__main__":
    main()

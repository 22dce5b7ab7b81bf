"""An estimator that workers can import, and that leaves a trail of what each process did."""

import os
import time
import weakref
from collections import Counter
from pathlib import Path

from sklearn.naive_bayes import GaussianNB
from threadpoolctl import threadpool_info

from fairsift import FairFeatureSelector
from tests.support.tables import lending_frame

SIZE = {"strategy": "lgaffs", "population_size": 10, "generations": 3}


def answer(estimator=None, **options):
    loans = lending_frame(300)
    selector = FairFeatureSelector(
        sensitive="group",
        estimator=estimator,
        random_state=0,
        **(options.pop("size", SIZE)),
        **options,
    ).fit(loans.drop("repaid"), loans["repaid"] == "yes")
    return selector.get_support().tolist(), selector.cv_results_["gmean"].tolist()


def note(folder, event):
    with (Path(folder) / f"{os.getpid()}.trail").open("a") as trail:
        print(event, file=trail)


class Spy(GaussianNB):
    """Away from the process `home`, it does `trap` before it fits."""

    def __init__(self, folder=None, trap=None, home=os.getpid()):  # noqa: B008
        super().__init__()
        self.folder, self.trap, self.home = folder, trap, home

    def __setstate__(self, state):
        super().__setstate__(state)
        note(self.folder, "arrived")
        weakref.finalize(self, note, self.folder, "freed")

    def trail(self, process):
        path = self.folder / f"{process.pid}.trail"
        return Counter(path.read_text().split() if path.exists() else ())

    def let_go(self):
        (self.folder / "go").touch()

    def fit(self, X, y):
        if os.getpid() != self.home:
            note(self.folder, "fitted")
            if self.trap == "count threads":
                note(self.folder, max(each["num_threads"] for each in threadpool_info()))
            if self.trap == "raise":
                raise ZeroDivisionError("no good")
            if self.trap == "die":
                os._exit(1)
            deadline = time.monotonic() + 120
            while self.trap == "wait" and time.monotonic() < deadline:
                if (self.folder / "go").exists():
                    break
                time.sleep(0.02)
        return super().fit(X, y)

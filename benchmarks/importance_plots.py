"""The plots of `benchmarks.importance`."""

import numpy as np
from matplotlib.figure import Figure

from fairsift import feature_importance
from fairsift._report.drawing import GREY, INK, LIGHT_BLUE, styled
from tests.support.tables import lending_frame

ORANGE = "#c96a12"
UNBIASED = ("permutation", "oob-impurity", "null")


def draw(found, levels, folder):
    folder.mkdir(parents=True, exist_ok=True)
    with styled():
        for name, plot in ("classic", classic), ("unbiased", unbiased), ("signal", signal):
            plot(found, levels).savefig(folder / f"importance-{name}.png", dpi=110)
    draw_disparity(folder)


def draw_disparity(folder):
    loans = lending_frame(8_000)
    found = feature_importance(
        loans.drop("repaid"), loans["repaid"], sensitive="group=B", pos_label="yes", random_state=0
    )
    found.plot(folder / "importance-disparity.png")


def panels(n_panels, **sharing):
    figure = Figure((10, 3.2), layout="constrained")
    return figure, figure.subplots(1, n_panels, **sharing)


def mean_line(axes, levels, values, colour, label, style="-"):
    """The mean over the runs, in a band of two standard errors."""
    means, errors = values.mean(axis=0), values.std(axis=0, ddof=1) / np.sqrt(len(values))
    axes.fill_between(levels, means - 2 * errors, means + 2 * errors, color=colour, alpha=0.2, lw=0)
    axes.plot(levels, means, style, color=colour, label=label)
    axes.set_xlabel("Levels of the noise column")
    axes.grid(True)


def classic(found, levels):
    figure, row = panels(3)
    views = (
        ("Integer coding", "integer", 1),
        ("One-hot, mean per dummy", "one-hot", levels),
        ("One-hot, summed per column", "one-hot", 1),
    )
    for axes, (title, coding, per) in zip(row, views, strict=True):
        ours, theirs = (found["noise", m, coding]["value"] for m in ("impurity", "scikit-learn"))
        mean_line(axes, levels, ours / per, LIGHT_BLUE, "fairsift")
        mean_line(axes, levels, theirs / per, ORANGE, "scikit-learn", "--")
        axes.set(title=title, ylim=(0, 1.1 * axes.get_ylim()[1]))
    row[0].set_ylabel("Impurity importance")
    row[0].legend(frameon=False)
    return figure


def unbiased(found, levels):
    figure, row = panels(len(UNBIASED))
    for axes, method in zip(row, UNBIASED, strict=True):
        for coding, colour, style in ("one-hot", LIGHT_BLUE, "-"), ("integer", ORANGE, "--"):
            mean_line(axes, levels, found["noise", method, coding]["value"], colour, coding, style)
        axes.axhline(0, color=INK, linewidth=0.8)
        axes.set_title(method)
    row[0].set_ylabel("Importance")
    row[0].legend(frameon=False)
    return figure


def signal(found, levels):
    methods = ("impurity", *UNBIASED)
    figure, row = panels(len(methods))
    places = np.append(levels, -2)
    for axes, method in zip(row, methods, strict=True):
        values = found["signal", method, "one-hot"]["value"]
        axes.bar(
            places,
            values.mean(axis=0),
            [0.8] * len(levels) + [2],
            color=[GREY] * len(levels) + [LIGHT_BLUE],
        )
        axes.vlines(places, *np.quantile(values, [0.05, 0.95], axis=0), color=INK, linewidth=0.7)
        axes.axhline(0, color=INK, linewidth=0.8)
        axes.set_xticks([-2, 8, 16, 24, 32], ["signal", "8", "16", "24", "32"])
        axes.set(title=method, xlabel="Levels of the noise column")
    row[0].set_ylabel("Importance")
    return figure

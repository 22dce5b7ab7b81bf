"""What a selection compared and what it changed, in words that the page and the terminal share."""

import re
from dataclasses import dataclass
from functools import partial

from rich.console import Console

from fairsift._documents.selection import ModelRecord, SelectionDocument, setting_text
from fairsift._errors import with_and
from fairsift._models.levers import LEVERS
from fairsift._report.labels import counted, listed, plural
from fairsift._report.pair import ModelPair
from fairsift._report.sheet import alerts
from fairsift._report.terminal import say
from fairsift._verdict.notes import NEARLY_ALL

_LEARNERS = {
    "forest": "fairsift's random forest",
    "sklearn-forest": "scikit-learn's random forest",
    "logistic": "Logistic regression",
    "boosting": "scikit-learn's histogram boosting",
    "lightgbm": "LightGBM",
    "xgboost": "XGBoost",
    "catboost": "CatBoost",
}
_MOST_LEAKS = 2
_STOPS = {
    "interrupt": "The run was interrupted, and this is the best so far.",
    "callback": "The search was stopped early, and this is the best so far.",
    "time_limit": "The search reached its time limit, and this is the best so far.",
}
_FOREST = (
    "These findings are about fairsift's own forest. Another model may respond differently to the "
    "same change."
)
_SEEN_ROWS = (
    "The model in use may have been trained on the held-out rows, which would flatter its accuracy."
)


@dataclass(frozen=True)
class Account:
    """Describes a selection in words: its data, its baseline, its model and what changed."""

    run: SelectionDocument

    @property
    def current(self) -> tuple[str, ...]:
        """The columns of the model in use, if the user named them."""
        return self.run.origin.current if self.run.origin else ()

    @property
    def current_score(self) -> str | None:
        """The column with the scores of the model in use, if the user named one."""
        return self.run.origin.current_score if self.run.origin else None

    @property
    def unchanged(self) -> bool:
        """Whether the selected model is the baseline itself."""
        return not self.current_score and not self.changes()

    @property
    def baseline_name(self) -> str:
        if self.run.evidence.fitted_learner and not self.current_score:
            return "Refit"
        return "Model in use" if self.current or self.current_score else "All columns"

    @property
    def pair(self) -> ModelPair | None:
        """The held-out comparison of the two models, or None if the run has none."""
        if (compared := self.run.evidence.holdout) is None:
            return None
        selected = self.baseline_name if self.unchanged else "Alternative"
        return ModelPair(compared, self.run.verdict, self.baseline_name, selected, self.unchanged)

    @property
    def model(self) -> str:
        return f"{self.learner}, on {counted(len(self.run.selected), 'column')}"

    @property
    def learner(self) -> str:
        """The learner's name for a reader."""
        given, model = str(self.run.settings.get("learner", "A learner")), self.run.model
        if self.run.origin and self.run.origin.model:
            given = self.run.origin.model
        if given in _LEARNERS or model is None:
            return _LEARNERS.get(given, given.partition("(")[0])
        name = model.learner.rpartition(".")[2]
        if name == "Pipeline" and (steps := model.settings.get("steps")):
            name = f"A pipeline that ends in {setting_text(steps[-1][1]).partition('(')[0]}"
        return f"{name} ({given})" if ":" in given and "(" not in given else name

    @property
    def data(self) -> str:
        """A sentence on where the rows came from, and how they were split."""
        origin, rows = self.run.origin, self.run.rows
        named, held_out = "", "others"
        if origin:
            where = f"where {listed(origin.where, 110)}" if origin.where else None
            named = ", ".join(filter(None, (origin.data, where)))
            if origin.test_data:
                held_out = f"from {origin.test_data}"
            elif origin.has_test_table:
                held_out = "from the test table"
            elif origin.split_by:
                held_out = f"of the latest by {origin.split_by}"
        return (
            f"{named + ': ' if named else ''}{rows.search:,} rows to search and train on, and "
            f"{rows.holdout:,} {held_out} held out to judge on."
        )

    @property
    def baseline(self) -> str:
        """A sentence that says what the baseline is."""
        origin, refitted = self.run.origin, self.run.evidence.fitted_learner
        if origin and origin.model:
            rows = "any of these rows" if origin.unseen else "the held-out rows"
            return (
                f"The model in use ({origin.model}), exactly as it was given. The run's author "
                f"states that it was not trained on {rows}."
            )
        if refitted and not self.current_score:
            size = (
                f", with the {refitted.trees:,} trees at which it stopped" if refitted.trees else ""
            )
            changed = refitted.changed_decisions
            differs = (
                "could not be compared with"
                if changed is None
                else (
                    f"decides {changed:,} of the {self.run.rows.holdout:,} held-out rows "
                    "differently from"
                )
            )
            return f"A refit of the model that was given{size}. It {differs} that model."
        if self.current_score:
            stated = " The run's author states that it was not trained on any of these rows."
            return f"The model in use, known by its scores in the column {self.current_score}." + (
                stated if origin and origin.unseen else ""
            )
        if self.current:
            return f"The model in use, refitted on its {counted(len(self.current), 'column')}."
        return f"The same learner on all {counted(len(self.run.evidence.candidates), 'column')}."

    def changes(self, model: ModelRecord | None = None, room: int | None = None) -> list[str]:
        """Return a clause for each way in which a model differs from the baseline.

        The model is the selected one by default. Each list of names is cut to about `room`
        characters.
        """
        run, model = self.run, model or self.run.model
        in_room = partial(listed, room=room)
        if model is not None:
            return [
                clause for lever in LEVERS.values() for clause in lever.describe(model, in_room)
            ]
        # A stored run without a model record could only have dropped columns.
        return [f"dropped {in_room(run.dropped)}"] if run.dropped else []

    def change(self, model: ModelRecord | None = None, room: int | None = None) -> str:
        """Join the `changes` into a sentence or two."""
        changes = "; ".join(self.changes(model, room))
        if self.current_score:
            start = "its columns" if self.current else "all the columns"
            if not changes:
                return f"A new model, fitted on {start}. The search changed nothing else."
            return f"A new model. Starting from {start}, the search {changes}."
        return f"{changes[:1].upper()}{changes[1:]}." if changes else "Nothing."

    @property
    def sensitive_input(self) -> str:
        """A warning if the model has a sensitive column among its inputs, or else ""."""
        said = [each.text for each in self.run.verdict.sentences if each.kind == "sensitive"]
        attributes = {
            re.split("[<>!=]", each.attribute)[0] for each in self.run.evidence.detectable
        }
        if self.run.model:
            names = list(self.run.model.sensitive)
        else:
            names = [name for name in self.run.selected if name in attributes]
        if said or not names:
            return " ".join(said)
        return f"This model uses the sensitive {plural('column', len(names))} {with_and(names)}."

    @property
    def is_change_summarised(self) -> bool:
        """Whether the verdict's summary already says what changed."""
        return any(each.kind == "changed" for each in self.run.verdict.sentences)

    @property
    def alerts(self) -> list[str]:
        """What the first sheet must say before its findings."""
        warnings = self.run.warnings
        leaks = [notice.message for notice in warnings if notice.code == "leak"]
        return [
            self.sensitive_input,
            *(f"Check for a leak first. {message}" for message in leaks[:_MOST_LEAKS]),
            # A search keeps duplicates on one side of each split, so they need no alert here.
            *alerts(notice for notice in warnings if notice.code != "duplicate_rows"),
            self.stop,
        ]

    def show(self, console: Console) -> None:
        """Print what was searched. The change is left to the verdict, if that has all of it."""
        for alert in filter(None, (self.sensitive_input, self.stop)):
            say(console, label=alert, style="bold yellow")
        say(console, f"{self.model}: {', '.join(self.run.selected)}.", "Model: ")
        if self.run.excluded:
            say(console, f"{', '.join(self.run.excluded)}.", "Not candidates: ")
        say(console, self.baseline, "Baseline: ")
        if not self._is_change_told_in_full:
            say(console, self.change(), "Changed: ")
        search = f"{counted(self.run.evaluations, 'candidate')}, with seed {self.run.seed}"
        say(console, f"{self.data} The search tried {search}.", "Data: ")

    @property
    def _is_change_told_in_full(self) -> bool:
        """Whether the verdict names every change, without shortening any list of names."""
        if not (changes := self.changes()):
            return False
        told = (each.text for each in self.run.verdict.sentences if each.kind == "changed")
        whole = f"The alternative {with_and(changes)}."
        return any(text.replace("'", "") == whole.replace("'", "") for text in told)

    @property
    def stop(self) -> str:
        """A sentence on why the search stopped early, or "" if it did not."""
        return _STOPS[self.run.stopped] if self.run.stopped else ""

    @property
    def caveats(self) -> list[str]:
        """The limitations to state beside the findings, whatever the outcome."""
        model, caveats = self.run.model, []
        # A verdict that has `sentences` already includes this caution.
        if model and model.training_weights and not self.run.verdict.sentences:
            caveats.append("Groups were used in training, to weight the rows.")
        held_out = self.run.evidence.holdout
        if held_out and held_out.rows_without_outcome and not held_out.lacks_refused_outcomes:
            caveats.append("Accuracy is known only for the rows that have an outcome.")
        approved = held_out.headline.approval_rate.selected.value if held_out else 0.5
        if max(approved, 1 - approved) >= NEARLY_ALL:
            caveats.append("Nearly everyone gets the same decision, which makes every gap small.")
        if held_out and any(table.linear for table in held_out.headline.attributes):
            caveats.append("Groups are estimated, so the true gaps may be wider.")
        if self.run.settings.get("learner") == "forest":
            caveats.append(_FOREST)
        if any(notice.code == "in_sample_score" for notice in self.run.warnings):
            caveats.append(_SEEN_ROWS)
        if model is None and held_out:
            # A stored run without a model record averaged its held-out figures over seeds.
            caveats.append("Each figure is the mean over several seeds of the learner.")
        return caveats

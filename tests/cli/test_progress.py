import io

from rich.console import Console

from tests.support.internals import Progress, ProgressDisplay, Scores


class Terminal(io.StringIO):
    def isatty(self):
        return True


def shown(file, seconds_left):
    console = Console(file=file, width=100, _environ={"TERM": "xterm"})
    with ProgressDisplay(console, "Generation", "Lower --generations.") as display:
        for seconds in 1, 2:
            scores = Scores(0.712, 0.9, 0.8, float("nan"), 0.95)
            display(Progress(3, 50, 280, ("a",), scores, seconds, seconds_left))
    return file.getvalue()


def test_a_terminal_sees_the_generation_the_best_scores_and_the_time_left():
    text = shown(Terminal(), 42)
    assert all(part in text for part in ("Generation 3/50", "gmean 0.712", "n/a", "42 s left"))


def test_a_pipe_hears_only_of_a_long_search_and_only_once():
    assert shown(io.StringIO(), 42) == ""
    expected = "At this pace the search needs about 2 h 5 min. Lower --generations.\n"
    assert shown(io.StringIO(), 7500) == expected


def test_counted_work_is_paced_by_its_later_steps(monkeypatch):
    file, now = io.StringIO(), 0
    monkeypatch.setattr("fairsift._report.terminal_progress.monotonic", lambda: now)
    with ProgressDisplay(Console(file=file), "Shuffle", "Ask for fewer.", "the test") as display:
        for done in range(1, 20):
            now = 1_000 + 10 * done
            display.count(done, 99)
    assert file.getvalue() == "At this pace the test needs about 15 min. Ask for fewer.\n"

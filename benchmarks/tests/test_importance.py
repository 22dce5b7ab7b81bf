"""The benchmark of importance loses no finished run."""

from benchmarks import importance as benchmark


def test_the_experiment_carries_on_from_its_log(tmp_path, monkeypatch):
    monkeypatch.setattr(benchmark, "CELLS", [("signal", "oob-impurity", "integer")])
    log = tmp_path / "log"
    (whole,) = benchmark.run_all(2, log).values()
    log.write_text(log.read_text()[:-20])
    (resumed,) = benchmark.run_all(2, log).values()
    assert (resumed["value"] == whole["value"]).all()
    assert len(log.read_text().splitlines()) == 2
    assert benchmark.on_signal(whole)["ranked_first"] == 2

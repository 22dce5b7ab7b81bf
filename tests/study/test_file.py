import hashlib

import pytest

from tests.core import paper_settings
from tests.support.internals import STRATEGIES, ForestLearner, data_files, load_pairs, load_study

FOLDS, FILE, TREES = "outer_folds = 3", 'file = "loans.csv"', "[methods.forward]\nn_trees = 5"


@pytest.mark.parametrize(
    ("old", "new", "key", "words"),
    [
        (FOLDS, "outer_fold = 3", "outer_fold", "Did you mean 'outer_folds'?"),
        (FOLDS, "outer_folds = 1", "outer_folds", "greater than or equal to 2"),
        (FOLDS, 'outer_folds = "3"', "outer_folds", "whole number"),
        (FOLDS, "outer_folds = 200", "datasets.loans", "too few rows"),
        (FOLDS, "format_version = 2", "format_version", "Upgrade"),
        (FOLDS, 'judge.cutoff = "prio"', "judge.cutoff", "Did you mean 'prior'?"),
        (FOLDS, "judge.generations = 2", "judge.generations", "no such key"),
        (FOLDS, 'comparisons = [{method="x", against="y"}]', "comparisons[1].method", "'x'"),
        (FOLDS, 'comparisons = [{method="x", agains="y"}]', "comparisons[1].agains", "'against'"),
        ("generations = 3", "generation = 3", "methods.lgaffs.generation", "'generations'"),
        ("generations = 3", "generations = 0", "methods.lgaffs.generations", "0"),
        ("generations = 3", "generations = true", "methods.lgaffs.generations", "true or false"),
        ("generations = 3", "min_p = 0.7", "methods.lgaffs.min_p", "max_p"),
        ("generations = 3", "seed = 3", "methods.lgaffs.seed", "no such key"),
        ("generations = 3", 'learner = "logistc"', "methods.lgaffs.learner", "'logistic'"),
        ("generations = 3", 'priority = ["fpr"]', "methods.lgaffs.priority", "'fpr'"),
        ("generations = 3", "folds = 500", "methods.lgaffs.folds", "too few rows"),
        ("[methods.forward]", "[methods.forwards]", "methods.forwards.strategy", "'forward'"),
        ("[datasets.loans]", '[datasets."a/b"]', "datasets.'a/b'", "letters"),
        ('target = "repaid"', "", "datasets.loans.target", "missing"),
        ('target = "repaid"', 'targt = "repaid"', "datasets.loans.targt", "'target'"),
        ('"repaid"', '"repayd"', "datasets.loans.target", "'repaid'"),
        ('"yes"', '"yess"', "datasets.loans.favourable", "'yes'"),
        ('"channel"', '"chanel"', "datasets.loans.sensitive", "'channel'"),
        ('"channel"', '"group=B"', "datasets.loans.sensitive", "twice"),
        ('"channel"', "3", "datasets.loans.sensitive[2]", "text"),
        ('"savings"', '"saving"', "datasets.loans.exclude", "'savings'"),
        (FILE, 'file = "loan.csv"', "datasets.loans.file", "--data-dir"),
        (FILE, f'{FILE}\ntest.file = "t.csv"', "datasets.loans.test.file", "t.csv"),
        (FILE, f'{FILE}\ntest.fil = "t.csv"', "datasets.loans.test.fil", "'file'"),
        (FILE, f'{FILE}\nread.separator = "ab"', "datasets.loans.file", "read.separator"),
        (FILE, f'{FILE}\nurl = "http://127.0.0.1:1/x"', "datasets.loans.sha256", "missing"),
        (FILE, f'{FILE}\nsha256 = "{"0" * 64}"', "datasets.loans.sha256", "has the checksum"),
    ],
)
def test_a_mistake_names_its_key_before_anything_is_written(desk, old, new, key, words):
    desk.edit(old, new)
    message = desk.error()
    assert f"{key}: " in message
    assert words in message
    assert not desk.out.exists()


@pytest.mark.parametrize("value", ['"x"', "-1", "[[1]]", "{a = 1}", "2024-01-01"])
@pytest.mark.parametrize(
    "key",
    ["strategy", "folds", "learner", "cutoff", "epsilon", "approval_rate", "measures", "n_trees"],
)
def test_a_setting_of_any_wrong_type_names_its_key(desk, key, value):
    desk.edit(TREES, f"[methods.forward]\n{key} = {value}")
    assert f"methods.forward.{key}: " in desk.error()


def test_a_file_that_is_absent_or_not_toml(desk):
    desk.append("[methods")
    assert "is not a TOML file" in desk.error()
    desk.file.unlink()
    assert "cannot be read" in desk.error()


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_every_strategy_can_be_a_method(desk, strategy):
    desk.edit("[methods.lgaffs]", f'[methods.mine]\nstrategy = "{strategy}"')
    (pair, _) = desk.document("--method", "mine", "--first-folds", 1)["pairs"]
    assert pair["methods"]["mine"]["folds"][0]["selected"]


def test_the_shipped_study_has_the_papers_settings():
    study = load_study("paper")
    assert (study.outer_folds, study.keep_sensitive, study.scale_neighbours) == (10, True, False)
    assert list(study.methods) == ["all-features", "lgaffs", "forward"]
    settings = study.methods["lgaffs"].settings
    assert settings == paper_settings(scale_neighbours=False)
    assert (settings.search.folds, settings.goal.scale_neighbours) == (3, False)
    judges = {method.judge.learner for method in study.methods.values()}
    assert judges == {ForestLearner(100, 1, "half", "one-hot")}


@pytest.mark.parametrize(
    ("dataset", "rows", "favourable", "candidates", "protected"),
    [
        ("german", 1000, 700, 20, [190, 310]),
        ("maths", 395, 265, 30, [111, 208, 132]),
        ("portuguese", 649, 549, 30, [181, 383, 239]),
        ("compas", 6167, 3358, 10, [4067, 1173]),
        ("crime", 1994, 1001, 101, [715]),
        ("adult", 48842, 11687, 14, [7080, 16192, 9627]),
        ("credit", 30000, 23364, 23, [18112]),
    ],
)
def test_the_shipped_recipes(data_dir, dataset, rows, favourable, candidates, protected):
    study = load_study("paper")
    for file in data_files(study, dataset, data_dir):
        assert hashlib.sha256(file.local().read_bytes()).hexdigest() == file.source.sha256
    pairs = list(load_pairs(study, dataset, data_dir).values())
    assert [(pair.problem.attributes[0].codes == 0).sum() for pair in pairs] == protected
    problem, splits = pairs[0].problem, pairs[0].splits
    assert (problem.n_rows, problem.outcome.sum()) == (rows, favourable)
    assert len(problem.features.names) == candidates
    tested = sum(len(split.test) for split in splits)
    assert (len(splits), tested) == ((1, 16281) if dataset == "adult" else (10, rows))

"""Flags, keywords and study files, checked against the one declaration of each setting."""

import inspect
import pickle
import re

import polars as pl
import pytest
from sklearn.base import clone
from typer.main import get_command

import fairsift
from tests.support.internals import (
    DataSet,
    Design,
    Execution,
    ImportanceOptions,
    Reading,
    ReadOptions,
    Roles,
    Settings,
    Source,
    StudyFile,
    app,
    declared,
    spellings,
)
from tests.support.tables import lending_frame, with_a_wide_gap

pytestmark = pytest.mark.filterwarnings("ignore::fairsift.FairsiftWarning")

OF_SELECT = Roles, Settings, Design, Execution, ReadOptions
LOANS = with_a_wide_gap(lending_frame(150))
ROLES = {"target": "repaid", "favourable": "yes", "sensitive": "group"}
NOT_IN_A_STUDY = {
    *("amount", "exposure", "loss"),
    *("current", "current_score", "approved", "lower_is_better", "together"),
    *(
        "where",
        "reference",
        "focus",
        "merge",
        "split_by",
        "count_unlabelled",
        "sensitive_probabilities",
    ),
}
OWN_DEFAULTS = {
    ("FairFeatureSelector", "strategy"): "lgaffs",
    ("feature_importance", "coding"): "one-hot",
}
SCIKIT_LEARN_WORDS = {
    "cv": "folds",
    "fixed_features": "require",
    "n_jobs": "jobs",
    "random_state": "seed",
    "checkpoint": "out",
}


def flags_of(command):
    parameters = get_command(app).commands[command].params
    return {flag for each in parameters for flag in (*each.opts, *each.secondary_opts)}


@pytest.mark.parametrize(
    ("command", "settings_class"),
    [
        *(("select", settings_class) for settings_class in OF_SELECT),
        ("importance", ImportanceOptions),
    ],
)
def test_every_setting_has_its_flags(command, settings_class):
    wanted = {
        f
        for each in declared(settings_class).values()
        for text in each.flags
        for f in text.split("/")
    }
    assert wanted <= flags_of(command)


def test_every_setting_and_alias_is_a_keyword_of_select():
    for word in spellings(*OF_SELECT).keys() - {*ROLES, "favorable"}:
        # Only once every keyword is accepted is the file looked for.
        with pytest.raises(fairsift.InputError, match=r"absent\.csv"):
            fairsift.select("absent.csv", **ROLES, **{word: None})


def test_no_word_names_two_settings():
    assert len(spellings(*OF_SELECT)) == sum(
        1 + len(each.aliases)
        for settings_class in OF_SELECT
        for each in declared(settings_class).values()
    )


@pytest.mark.parametrize(
    ("name", "classes", "its_own"),
    [
        ("select", OF_SELECT, "data settings"),
        ("FairFeatureSelector", OF_SELECT, "pos_label callback"),
        (
            "feature_importance",
            (*OF_SELECT, ImportanceOptions),
            "X y sensitive_features pos_label sample_weight groups column_groups",
        ),
    ],
)
def test_a_signature_has_the_declared_names_and_defaults(name, classes, its_own):
    known = spellings(*classes)
    known |= {word: known[ours] for word, ours in SCIKIT_LEARN_WORDS.items()}
    parameters = inspect.signature(getattr(fairsift, name)).parameters
    assert parameters.keys() - known.keys() == set(its_own.split())
    for word in parameters.keys() & known.keys():
        default = OWN_DEFAULTS.get((name, word), known[word].default)
        assert parameters[word].default in (None, inspect.Parameter.empty, default), word


def test_the_selector_has_every_setting_of_a_search_for_columns():
    known = spellings(Settings)
    words = [SCIKIT_LEARN_WORDS.get(w, w) for w in fairsift.FairFeatureSelector().get_params()]
    lacking = declared(Settings).keys() - {known[word].name for word in words if word in known}
    assert lacking == {"vary", "space", "params", "model"}


def test_a_study_file_has_the_declared_roles_and_reading():
    its_own = {*Source.model_fields, "test", "read", "first_folds", "note"}
    roles = {k: field for k, field in DataSet.model_fields.items() if k not in its_own}
    roles["keep_sensitive"] = StudyFile.model_fields["keep_sensitive"]
    for settings_class, fields in (Roles, roles), (ReadOptions, Reading.model_fields):
        assert fields.keys() == declared(settings_class).keys() - NOT_IN_A_STUDY
        for name, field in fields.items():
            default = tuple(field.default) if isinstance(field.default, list) else field.default
            assert field.is_required() or default == declared(settings_class)[name].default, name


@pytest.mark.parametrize(
    ("word", "name", "value"),
    [
        ("trees", "n_trees", 3),
        ("n_estimators", "n_trees", 3),
        ("n_trees", "n_trees", 3),
        ("leaf_size", "min_samples_leaf", 7),
        ("population", "population_size", 3),
        ("estimator", "learner", "logistic"),
    ],
)
def test_an_alias_sets_its_setting(word, name, value):
    small = {"n_trees": 2, "population_size": 2, "generations": 1}
    small.pop(name, None)
    result = fairsift.select(LOANS, **ROLES, **small, **{word: value}, seed=0, jobs=1)
    assert result.to_dict()["settings"][name] == value


def test_two_names_for_one_setting_are_refused():
    with pytest.raises(fairsift.InputError, match="another name for n_trees"):
        fairsift.select(LOANS, **ROLES, trees=3, n_estimators=4)


@pytest.mark.parametrize(
    "carry",
    [
        lambda selector: selector,
        clone,
        lambda selector: pickle.loads(pickle.dumps(selector)),
        lambda selector: fairsift.FairFeatureSelector().set_params(**selector.get_params()),
    ],
    ids=["as made", "clone", "pickle", "set_params"],
)
@pytest.mark.parametrize(
    ("given", "size"), [({}, (12, 32)), ({"generations": 50, "population_size": 100}, (50, 100))]
)
def test_the_selector_obeys_a_size_that_equals_the_papers(carry, given, size):
    selector = fairsift.FairFeatureSelector(
        strategy="surrogate", sensitive="group", pos_label="yes", n_estimators=1, **given
    )
    steps = []

    def stop_after_one_round(progress):
        steps.append(progress)
        return True

    selector = carry(selector).set_params(callback=stop_after_one_round, random_state=0, n_jobs=1)
    selector.fit(LOANS.drop("repaid"), LOANS["repaid"])
    assert steps[0].most_steps == size[0]
    # Beside the round, the baseline is scored as a finalist, and the round may add its own answer.
    assert steps[0].evaluations - size[1] in (2, 3)


def test_select_names_its_main_keywords_and_describes_each():
    named = inspect.signature(fairsift.select).parameters.keys()
    assert {"learner", "vary", "current", "approval_rate"} <= named
    entries = re.findall(
        r"^\**([\w, ]+?)(?: : .*)?$", inspect.getdoc(fairsift.select), re.MULTILINE
    )
    assert named <= {name for entry in entries for name in entry.split(", ")}


def test_a_warning_points_at_the_line_that_called():
    with pytest.warns(fairsift.FairsiftWarning) as caught:
        fairsift.select(LOANS.with_columns(same=1), **ROLES, trees=2, time_limit=0)
    assert {each.filename for each in caught if each.category is fairsift.FairsiftWarning} == {
        __file__
    }


def test_a_switch_takes_only_true_or_false():
    with pytest.raises(fairsift.InputError, match="must be true or false"):
        fairsift.select(LOANS, **ROLES, keep_sensitive=1)


def test_a_dict_is_not_parsed_as_a_flag_would_be():
    """As text, "a=b=c" would be the group "c" of the attribute "a=b"."""
    table = pl.DataFrame({"a": ["b=c", "d"] * 30, "a=b": ["c", "c", "e"] * 20, "y": [0, 1, 1] * 20})
    asked = {"sensitive": ["a", "a=b"], "prediction": "y", "approved": 1}
    found = fairsift.audit(table, **asked, reference={"a": "b=c"}).to_dict()
    assert found["attributes"][0]["reference"] == "b=c"
    assert "reference=('a=b=c',)" in found["origin"]["command"]

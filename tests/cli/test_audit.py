import polars as pl
import pytest

OUTCOMES = [0, 0, 1, 1] * 3
DECISIONS = [1, 1, 1, 0, 0, 1, 1, 0, 0, 0, 1, 0]


@pytest.fixture
def audit(fairsift, saved):
    def call(predictions, *flags, outcomes=OUTCOMES, favourable=1):
        frame = pl.DataFrame(
            {"x": range(12), "y": outcomes, "p": predictions, "g": list("aaaabbbbcccc")}
        )
        roles = "--target", "y", "--favorable", favourable, "--sensitive", "g"
        return fairsift("audit", saved(frame), *roles, "--prediction", "p", *flags)

    return call


@pytest.mark.parametrize(
    ("predictions", "flags"),
    [
        (DECISIONS, ()),
        (["ok" if one else "refused" for one in DECISIONS], ("--approved", "ok")),
        ([0.1 + 0.6 * one for one in DECISIONS], ("--approved", ">=0.5")),
        ([i + 100 * one for i, one in enumerate(DECISIONS)], ("--approval-rate", 0.5)),
    ],
)
def test_a_case_worked_out_on_paper(audit, predictions, flags):
    document = audit(predictions, "--json", *flags).document
    gaps = [
        1 - document["scores"][m] for m in ("discrimination_score", "fpr_balance", "fnr_balance")
    ]
    assert gaps == pytest.approx([0.5, 1, 0])
    last = document["groups"][-1]
    assert [last[key] for key in ("attribute", "group", "rows", "fpr")] == ["g", "c", 4, 0]
    assert last["impact_ratio"] == pytest.approx(1 / 3)


def test_the_favourable_label_is_never_guessed(audit):
    assert audit(DECISIONS, "--json", favourable=0).document["groups"][0]["selection_rate"] == 0.25
    refused = audit(DECISIONS, outcomes=["no", "no", "yes", "yes"] * 3, favourable="no")
    assert refused.status == 2
    assert "--approved" in refused.err


def test_missing_predictions_and_undefined_rates_are_said(audit):
    predictions = [None, None, *DECISIONS[2:]]
    document = audit(predictions, "--json").document
    assert document["groups"][0]["fpr"] is None
    assert {"missing_prediction", "undefined_rate"} <= {w["code"] for w in document["warnings"]}
    assert "n/a" in audit(predictions).out


@pytest.mark.parametrize(("number", "word"), [(1, "True"), (0, "False")])
def test_true_and_false_are_1_and_0(audit, number, word):
    expected = audit(DECISIONS, "--json", favourable=number).document["scores"]
    as_booleans = audit([*map(bool, DECISIONS)], "--json", favourable=number)
    of_booleans = audit(DECISIONS, "--json", outcomes=[*map(bool, OUTCOMES)], favourable=word)
    assert as_booleans.document["scores"] == of_booleans.document["scores"] == expected


def test_a_rule_on_a_share_does_not_read_decisions_backwards(audit):
    shares = {"outcomes": [0.9, 0.6, 0.1, 0.05] * 3, "favourable": "<0.2"}
    refused = audit(DECISIONS, **shares)
    assert (refused.status, "--approved" in refused.err) == (2, True)
    told = audit(DECISIONS, "--json", "--approved", 1, **shares)
    assert told.document["scores"] == audit(DECISIONS, "--json").document["scores"]

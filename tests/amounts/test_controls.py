import sys

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

import fairsift


@pytest.fixture(scope="module")
def applicants():
    rng, n = np.random.default_rng(1), 1_500
    group = rng.choice(["A", "B", "C"], n)
    test = rng.normal(-1.0 * (group == "B"))
    columns = {"group": group, "test": test, "site": rng.choice(["x", "y", "z"], n)}
    columns |= {"who": rng.integers(500, size=n), "weight": rng.integers(1, 4, n)}
    hired = (rng.logistic(1.5 * test) > 0).astype(int)
    return pd.DataFrame(columns | {"hired": hired, "pay": rng.normal(50 + 5 * test, 3)})


def audit(table, **settings):
    roles = {"sensitive": "group", "reference": "group=A", "control": ["test", "site"]}
    task = (
        {"prediction": "pay"} if settings.get("amount") else {"prediction": "hired", "approved": 1}
    )
    return fairsift.audit(table, **roles | task | settings).to_dict()


def ends(estimate):
    return [estimate[key] for key in ("value", "low", "high")]


def by_hand(fit, term):
    return [fit.params[term], *fit.conf_int().loc[term]]


def warned(found, code):
    return " ".join(each["message"] for each in found["warnings"] if each["code"] == code)


def test_decisions_match_statsmodels_with_clustered_errors(applicants):
    found = audit(applicants, person="who")
    robust = {"cov_type": "cluster", "cov_kwds": {"groups": applicants.who}, "disp": 0}
    fit = smf.logit("hired ~ group + test + site", applicants).fit(**robust)
    reference, b, _ = found["groups"]
    assert reference["adjusted"] is None
    assert ends(b["adjusted"]["odds_ratio"]) == pytest.approx(np.exp(by_hand(fit, "group[T.B]")))
    assert b["adjusted"]["p_value"] == pytest.approx(fit.pvalues["group[T.B]"])
    as_b, as_a = (fit.predict(applicants.assign(group=each)).mean() for each in "BA")
    assert b["adjusted"]["marginal_effect"]["value"] == pytest.approx(as_b - as_a)
    assert b["crude"]["marginal_effect"]["value"] == pytest.approx(b["selection_gap"])
    assert "disagree: the controls account for most of the gap" in found["text"]


def test_the_marginal_effects_interval_matches_statsmodels(applicants):
    two = applicants[applicants.group != "C"]
    fit = smf.logit("hired ~ group + test + site", two).fit(cov_type="HC1", disp=0)
    margins = fit.get_margeff(dummy=True)
    effect = audit(two)["groups"][1]["adjusted"]["marginal_effect"]
    assert ends(effect) == pytest.approx([margins.margeff[0], *margins.conf_int()[0]], abs=1e-5)


def test_weights_count_as_copies_in_the_estimate_and_as_one_row_in_its_error(applicants):
    copies = applicants.loc[applicants.index.repeat(applicants.weight)]
    robust = {"cov_type": "cluster", "cov_kwds": {"groups": copies.index}, "disp": 0}
    fit = smf.logit("hired ~ group + test + site", copies).fit(**robust)
    odds = audit(applicants, weight="weight")["groups"][1]["adjusted"]["odds_ratio"]
    assert ends(odds) == pytest.approx(np.exp(by_hand(fit, "group[T.B]")), rel=1e-3)


def test_blank_controls_are_counted_and_left_out(applicants):
    table = applicants.assign(test=applicants.test.mask(applicants.index < 70))
    found = audit(table, amount=True, weight="weight")
    assert "70 of the 1,500 rows" in warned(found, "blank_control")
    for key, formula in ("adjusted", "pay ~ group + test + site"), ("crude", "pay ~ group"):
        fit = smf.wls(formula, table[70:], weights=table.weight[70:]).fit(cov_type="HC1")
        difference = found["groups"][1][key]["difference"]
        assert ends(difference) == pytest.approx(by_hand(fit, "group[T.B]"))


@pytest.mark.parametrize(
    ("column", "code", "named"),
    [
        (lambda t: t.hired + t.test / 100, "separation", "'extra'"),
        (lambda t: t.hired, "separation", "'extra'"),
        (lambda t: t.group.str.lower(), "control_reveals_group", "'extra' gives the group away"),
        (lambda t: t.test + (t.group == "B"), "control_reveals_group", "together give the group"),
    ],
)
def test_an_unsound_figure_is_withheld_and_explained(applicants, column, code, named):
    found = audit(applicants.assign(extra=column), control=["test", "extra"])
    assert found["groups"][1]["adjusted"]["odds_ratio"]["value"] is None
    assert named in warned(found, code)
    assert "no adjusted figure for 'B'" in found["text"]


def test_a_group_that_is_never_approved_leaves_the_others_their_figures(applicants):
    found = audit(applicants.assign(hired=applicants.hired * (applicants.group != "C")))
    fit = smf.logit("hired ~ group + test + site", applicants[applicants.group != "C"]).fit(disp=0)
    b, c = (each["adjusted"]["odds_ratio"]["value"] for each in found["groups"][1:])
    assert (b, c) == (pytest.approx(np.exp(fit.params["group[T.B]"])), None)
    assert "'C'" in warned(found, "separation")


def test_what_has_no_sound_method_is_refused(applicants, monkeypatch):
    estimated = applicants.assign(p=applicants.weight / 4, q=1 - applicants.weight / 4)
    with pytest.raises(fairsift.InputError, match="needs known groups"):
        audit(estimated, sensitive_probabilities="race:P=p,Q=q")
    with pytest.raises(fairsift.InputError, match="cannot be a control"):
        audit(applicants, control="hired")
    monkeypatch.setitem(sys.modules, "statsmodels.api", None)
    with pytest.raises(fairsift.InputError, match=r"fairsift\[control\]"):
        audit(applicants)


def test_wages_match_statsmodels(data_dir):
    path, controls = data_dir / "amounts" / "CPS1988.csv", ["education", "experience", "region"]
    roles = {"prediction": "wage", "sensitive": "ethnicity", "control": controls}
    found = fairsift.audit(path, amount=True, **roles).to_dict()["groups"][0]["adjusted"]
    table = pd.read_csv(path).eval("afam = 1 * (ethnicity == 'afam')")
    fit = smf.ols(f"wage ~ afam + {' + '.join(controls)}", table).fit(cov_type="HC1")
    assert ends(found["difference"]) == pytest.approx(by_hand(fit, "afam"))


def test_mortgages_match_statsmodels(data_dir):
    controls = ["Income", "Loan-to-Value Ratio", "Product Type"]
    table = pd.read_csv(data_dir / "amounts" / "hmda.csv.gz")[["Low-Priced", "Race", *controls]]
    roles = {"sensitive": "Race", "reference": "Race=White", "control": controls}
    found = fairsift.audit(table, prediction="Low-Priced", approved=1, **roles).to_dict()
    table.columns = ["low", "race", "income", "ltv", "product"]
    formula = "low ~ C(race, Treatment('White')) + I(income / 1e5) + ltv + product"
    fit = smf.logit(formula, table).fit(cov_type="HC1", disp=0)
    expected = np.exp(by_hand(fit, "C(race, Treatment('White'))[T.Black]"))
    assert ends(found["groups"][1]["adjusted"]["odds_ratio"]) == pytest.approx(expected, rel=1e-4)

"""Give a run's models another cut-off than the one that was signed, with no fit and no search."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from fairsift._config.request import Policy
from fairsift._documents.production import UnsignedCutoff
from fairsift._errors import InputError, Notice
from fairsift._jobs.run_models import BASELINE, RunModels, key_of
from fairsift._jobs.select import SelectionAnswer
from fairsift._metrics.decisions import DecisionRule
from fairsift._models.approval_curve import ApprovalCurve

if TYPE_CHECKING:
    from fairsift._models.delivered import SelectedModel


@dataclass(frozen=True)
class ModelInForce:
    """A run's model under a policy. `unsigned` is None if it decides at the signed cut-off."""

    model: "SelectedModel"
    unsigned: UnsignedCutoff | None = None
    notices: tuple[Notice, ...] = ()


def model_under(policy: Policy, run: SelectionAnswer, alternative: int | None) -> ModelInForce:
    """Return the answer, or an entry of the frontier, at the cut-off that the policy gives it."""
    key = key_of(run.document, alternative)
    signed = run.models.model(key)
    if run.models.setup.roles.amount and policy != Policy():
        raise InputError(
            "A model of amounts has no cut-off. Leave out --cutoff and --approval-rate."
        )
    if _is_signed(policy, run.models):
        return ModelInForce(signed)
    rule = rule_under(policy, run.models, key)
    assert rule.cutoff is not None
    assert rule.reached is not None
    model = signed._at_cutoff(rule.cutoff)
    assert model.cutoff_ is not None
    unsigned = UnsignedCutoff(
        policy.cutoff, policy.approval_rate, model.cutoff_, signed.cutoff_, rule.reached
    )
    ties = rule.tie_notices("the model", "That is the share that it approves.")
    return ModelInForce(model, unsigned, (Notice("unsigned_cutoff", None, unsigned.text), *ties))


def rule_under(policy: Policy, models: RunModels, key: str) -> DecisionRule:
    """Return a model's rule, on the scale of its own scores, as `select` would have set it.

    An approval rate gives each model the cut-off that approves that share. A cut-off is the
    baseline's own, and any other model approves as many as the baseline then does.
    """
    rate = policy.approval_rate
    if policy.cutoff is not None:
        if not (baseline := _curve(models, BASELINE)).shares:
            raise InputError(
                f"--cutoff {policy.cutoff} is the baseline's probability of the favourable "
                "outcome, and this run's baseline gives none. Give --approval-rate."
            )
        rate = baseline.share_above(policy.cutoff)
        if _curve(models, key) == baseline:
            return DecisionRule(policy.cutoff, rate, rate)
    assert rate is not None
    if not (curve := _curve(models, key)).quantiles:
        name = "The baseline" if key == BASELINE else "This model"
        raise InputError(
            f"{name} gives no scores that rank the rows, so it has no cut-off to move. Leave out "
            "--cutoff and --approval-rate."
        )
    return curve.rule(rate)


def _is_signed(policy: Policy, models: RunModels) -> bool:
    """Return whether the policy asks for nothing, or for what the run itself was given."""
    signed_rate = models.setup.goal.approval_rate
    if policy.cutoff is None:
        return policy.approval_rate in (None, signed_rate)
    return signed_rate is None and policy.cutoff == _curve(models, BASELINE).signed


def _curve(models: RunModels, key: str) -> ApprovalCurve:
    if (curve := models.approval_curve(key)) is None:
        raise InputError(
            "That run did not store how many rows its models approve at other cut-offs, as no "
            "earlier release did. Run the same select command again, which adds that, or leave "
            "out --cutoff and --approval-rate."
        )
    return curve

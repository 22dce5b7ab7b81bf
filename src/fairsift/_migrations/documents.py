"""The results of `select` that earlier releases stored."""

from typing import Any

from fairsift._documents.storage import run_digest


def upgraded_selection(stored: dict[str, Any]) -> dict[str, Any]:
    """A result from before runs had a name gets the digest of what was stored."""
    upgraded: dict[str, Any] = _with_baselines(stored)
    return upgraded if "run" in stored else upgraded | {"run": run_digest(stored)}


def _with_baselines(stored: Any) -> Any:
    """The first release had no `baseline`, since that was always the model of all features."""
    if isinstance(stored, list):
        return [_with_baselines(item) for item in stored]
    if not isinstance(stored, dict):
        return stored
    if isinstance(stored.get("all_features"), dict):
        return {"baseline": stored["all_features"], **stored}
    return {key: _with_baselines(item) for key, item in stored.items()}

"""The commands that look at a table as it is."""

from typing import Annotated

from fairsift._cli.flags import DataArgument, Json, Only, option
from fairsift._config.options import ReadOptions, Roles
from fairsift._config.settings import Settings


def inspect(
    data: DataArgument,
    *,
    roles: Annotated[Roles, Only("target favourable sensitive person")],
    json: Json = False,
    reading: ReadOptions,
) -> None:
    """Describe a file's columns, and warn of leaks, proxies and small groups."""
    from fairsift._data.files.read import read_table
    from fairsift._report.terminal import present, show_inspection
    from fairsift._workflow.inspect import inspect_table

    document = inspect_table(read_table(data, reading), roles)
    present(document, show_inspection, json, document.warnings)


def audit(
    data: DataArgument,
    *,
    roles: Annotated[
        Roles,
        Only(
            "target favourable sensitive exclude keep_sensitive weight person",
            required="target favourable sensitive",
        ),
    ],
    prediction: Annotated[str, option("COL", "The predictions to measure.", panel="Columns")],
    approved: Annotated[
        str | None,
        option(
            "VALUE",
            'The favourable predictions, if not written as the outcome is: 1, or ">=0.5".',
            panel="Columns",
        ),
    ] = None,
    approval_rate: Annotated[
        float | None, option("R", "Approve this share of the rows, highest score first.")
    ] = None,
    settings: Annotated[Settings, Only("scale_neighbours")],
    json: Json = False,
    reading: ReadOptions,
) -> None:
    """Measure the accuracy and the gaps between groups of predictions that you already have."""
    from fairsift._report.terminal import present, show_audit
    from fairsift._workflow import audit as workflow
    from fairsift._workflow.loading import load

    document = workflow.audit(
        load(data, reading),
        roles,
        prediction,
        approved=approved,
        approval_rate=approval_rate,
        scale_neighbours=settings.scale_neighbours,
    )
    present(document, show_audit, json, document.warnings)

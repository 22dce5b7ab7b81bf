"""`fairsift audit`."""

import sys
from typing import TYPE_CHECKING, Annotated

from fairsift._cli.flags import Json, UnscaledNeighbours, option, role_flags
from fairsift._cli.groups import flag_groups
from fairsift._cli.reading import DataArgument, reading_flags
from fairsift._data.files.options import ReadOptions
from fairsift._errors import Notice

if TYPE_CHECKING:
    from fairsift._data.roles import Roles


@reading_flags
@flag_groups(roles=role_flags)
def audit(
    data: DataArgument,
    *,
    roles: "Roles",
    prediction: Annotated[str, option("Columns", "COL", "The predictions to measure.")],
    approved: Annotated[
        str | None,
        option(
            "Columns",
            "VALUE",
            'The favourable predictions, if not written as the outcome is: 1, or ">=0.5".',
        ),
    ] = None,
    approval_rate: Annotated[
        float | None, option(None, "R", "Approve this share of the rows, highest score first.")
    ] = None,
    unscaled_neighbours: UnscaledNeighbours = False,
    json: Json = False,
    reading: ReadOptions,
) -> None:
    """Measure the accuracy and the gaps between groups of predictions that you already have."""
    from fairsift._data.files.read import read_table
    from fairsift._documents.plain import json_text
    from fairsift._evaluation.documents import audit_document
    from fairsift._report.terminal import plain_console, show_audit, show_notices
    from fairsift._workflow.audit import audit as measure

    loaded = read_table(data, reading)
    result = measure(
        loaded.table,
        roles,
        prediction,
        approved=approved,
        approval_rate=approval_rate,
        scale_neighbours=not unscaled_neighbours,
    )
    document = audit_document(result, loaded.notices)
    show_notices(plain_console(stderr=True), (Notice(**one) for one in document["warnings"]))
    if json:
        sys.stdout.write(json_text(document))
    else:
        show_audit(plain_console(), document)

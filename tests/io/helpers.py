import datetime as dt
import io

import xlsxwriter
from hypothesis import HealthCheck, settings


def seeded(n_examples):
    return settings(
        max_examples=n_examples,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )


def plain(loaded):
    """A loaded table as lists, with None where a value is missing."""
    return {
        column.name: [
            None if missing else column.levels[value] if column.is_categorical else value
            for value, missing in zip(column.values.tolist(), column.missing, strict=True)
        ]
        for column in loaded.table.columns
    }


def codes(loaded):
    return [notice.code for notice in loaded.notices]


def workbook(**sheets):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer, {"in_memory": True}) as book:
        day = book.add_format({"num_format": "dd/mm/yyyy"})
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for r, row in enumerate(rows):
                for c, value in enumerate(row):
                    if value is not None:
                        sheet.write(r, c, value, day if isinstance(value, dt.date) else None)
    return buffer.getvalue()


def parquet(frame):
    buffer = io.BytesIO()
    frame.write_parquet(buffer)
    return buffer.getvalue()

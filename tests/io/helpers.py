import csv
import datetime as dt
import io
import zipfile

import numpy as np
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
        shown = {dt.date: "dd/mm/yyyy", dt.time: "hh:mm", dt.timedelta: "[h]:mm"}
        formats = {kind: book.add_format({"num_format": form}) for kind, form in shown.items()}
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for r, row in enumerate(rows):
                for c, value in enumerate(row):
                    if value is not None:
                        sheet.write(r, c, value, formats.get(type(value)))
    return buffer.getvalue()


def parquet(frame):
    buffer = io.BytesIO()
    frame.write_parquet(buffer)
    return buffer.getvalue()


def applications(n_rows=120):
    """A header and rows of made-up loans."""
    rng = np.random.default_rng(5)
    rows = zip(
        rng.choice(["Leeds", "York", "Hull"], n_rows).tolist(),
        rng.integers(18, 80, n_rows).tolist(),
        rng.gamma(3, 900, n_rows).round(2).tolist(),
        rng.choice(["F", "M"], n_rows).tolist(),
        rng.integers(0, 2, n_rows).tolist(),
        strict=True,
    )
    return ["branch", "age", "amount", "sex", "late"], [list(row) for row in rows]


def text(rows, separator=","):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=separator, lineterminator="\n").writerows(rows)
    return buffer.getvalue()


def zipped(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def unzipped(data):
    archive = zipfile.ZipFile(io.BytesIO(data))
    return {name: archive.read(name) for name in archive.namelist()}

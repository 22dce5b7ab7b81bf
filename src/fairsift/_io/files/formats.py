"""Telling a file's format from its content, since a suffix may be wrong and a pipe has none."""

import re

from fairsift._errors import InputError

SAVE_AS = "Save the table as CSV, TSV, Parquet or Excel."

_SAS = rb"\x00{12}\xc2\xea\x81"
_READ = {
    "parquet": rb"PAR1[^\x00]{0,4096}\x00",
    "feather": rb"ARROW1\x00\x00",
    "stata": rb"<stata_dta>|[\x66-\x73][\x01\x02]\x01",
    "spss": rb"\$FL[23]@\(#\)",
    "spss portable": rb".{40}ASCII SPSS PORT FILE",
    "sas": _SAS + rb"\x60",
    "sas transport": rb"HEADER RECORD\*{7}LIB",
    "excel": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
}
_REFUSED = {
    "an ARFF file": rb"(?:\xef\xbb\xbf)?(?:\s|%[^\n]*\n)*+(?i:@relation)\s",
    "an R data file": rb"RD[ABX][23]\n|X\n\x00\x00\x00[\x02\x03]",
    "a SQLite database": rb"SQLite format 3\x00",
    "a DuckDB database": rb".{8}DUCK.\x00",
    "an Access database": rb"\x00\x01\x00\x00Standard (?:Jet|ACE) DB",
    "a MATLAB file": rb"MATLAB \d\.\d MAT-file",
    "an HDF5 file": rb"\x89HDF\r\n",
    "a NetCDF file": rb"CDF[\x01\x02\x05]",
    "a NumPy file": rb"\x93NUMPY",
    "a Python pickle": rb"\x80[\x02\x03][c}\]]|\x80[\x04\x05]\x95",
    "an ORC file": rb"ORC[\x00-\x08\x0b-\x0c\x0e-\x1f]|ORC\n[\x00-\x1f]",
    "an Avro file": rb"Obj\x01",
    "a Feather file of version 1": rb"FEA1\x00",
    "an Arrow stream": rb"\xff{4}..\x00\x00",
    "a SAS catalogue, which holds formats and no rows": _SAS + rb"\x63",
    "a SAS CPORT file": rb"\*\*COMPRESSED\*\*",
    "an image": rb"\x89PNG|\xff\xd8\xff",
}
_ARCHIVES = {
    "tar": rb".{257}ustar[\x00 ][0 ][0\x00]",
    "7z": rb"7z\xbc\xaf",
    "RAR": rb"Rar!\x1a",
    "Zstandard": rb"\x28\xb5\x2f\xfd",
}


def format_of(data: bytes) -> str:
    """The name of a format that we read, which is "text" unless the file says otherwise."""
    if name := _first_match(_ARCHIVES, data):
        raise InputError(f"This is a {name} archive. Unpack it, and give the table in it.")
    if name := _first_match(_REFUSED, data):
        raise InputError(f"This is {name}. {SAVE_AS}")
    return _first_match(_READ, data) or "text"


def _first_match(signatures: dict[str, bytes], data: bytes) -> str | None:
    head = data[: 1 << 18]
    return next((name for name, start in signatures.items() if re.match(start, head, re.S)), None)

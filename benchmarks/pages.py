"""Where benchmarks keep their results, and how those reach the docs."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from fairsift._io.files.write import write_atomically

ROOT = Path(__file__).resolve().parents[1]
RESULTS = ROOT / "benchmarks" / "results"
WORK = ROOT / "benchmarks" / "work"  # Unfinished runs, which git ignores.
DOCS = ROOT / "docs"
DATA_DIR = ROOT.parent / "shared" / "data"


def read_results(path: Path) -> dict[str, Any]:
    return json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}


def write_results(path: Path, results: Mapping[str, Any]) -> None:
    write_atomically(path, json.dumps(results, indent=1) + "\n")


def markdown_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    lines = [header, ["---", *["---:"] * (len(header) - 1)], *rows]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def fill_page(name: str, parts: Mapping[str, str]) -> None:
    """Replace what stands between `<!-- part -->` and `<!-- end -->` in a page of the docs."""
    page = (DOCS / name).read_text(encoding="utf-8")
    for part, text in parts.items():
        new = f"<!-- {part} -->\n{text}\n<!-- end -->"
        page = re.sub(f"<!-- {part} -->.*?<!-- end -->", new, page, count=1, flags=re.DOTALL)
    write_atomically(DOCS / name, page)

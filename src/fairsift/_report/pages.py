"""Rendering HTML pages from Jinja templates. Values are escaped, so users' text stays text."""

import re
from contextlib import suppress
from functools import cache
from html import escape
from pathlib import Path

from jinja2 import Environment, FileSystemBytecodeCache, PackageLoader, StrictUndefined
from jinja2.bccache import Bucket

from fairsift import _measures
from fairsift._report import labels, pair_charts, sheet
from fairsift._report.drawing import inline_svg
from fairsift._report.labels import number, signed
from fairsift._version import __version__

# Control characters are not valid in HTML, and bidirectional overrides could reorder a page's
# figures. Both are written out as escape sequences.
_UNSEEN = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def render(template: str, **values: object) -> str:
    """Render a template as one self-contained page, which needs no script and no network."""
    page = _environment().get_template(template).render(**values)
    page = _UNSEEN.sub(lambda match: match.group().encode("unicode_escape").decode(), page)
    # A Python string may hold a lone surrogate, which UTF-8 cannot encode.
    return page.encode("utf-8", "backslashreplace").decode()


def framed(page: str) -> str:
    """Wrap a page in an iframe for a notebook, which keeps their styles apart."""
    return (
        '<iframe title="fairsift report" style="width: 100%; height: 800px; border: 0" '
        f'srcdoc="{escape(page)}"></iframe>'
    )


class _Cache(FileSystemBytecodeCache):
    """A cache of compiled templates that ignores errors in reading and writing its files.

    Compiling the templates takes about ten times as long as rendering them.
    """

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError, EOFError):
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        # An installation may be read-only.
        with suppress(OSError):
            Path(self.directory).mkdir(exist_ok=True)
            super().dump_bytecode(bucket)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("fairsift._report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        bytecode_cache=_Cache(
            str(Path(__file__).with_name("__pycache__")), f"%s.{__version__}.jinja"
        ),
    )
    environment.filters.update(
        svg=inline_svg, number=number, signed=signed, commas="{:,}".format, percent="{:.0%}".format
    )
    environment.globals.update(
        version=__version__,
        labels=labels,
        measures=_measures,
        draw=pair_charts,
        paper=sheet,
    )
    return environment

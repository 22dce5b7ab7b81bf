"""Standard output and error that may be full or closed without stopping the work."""

import errno
import io
import os
import sys
from typing import Any, TextIO


class GuardedStream:
    """Keeps the first error in `failure`, and drops whatever is written after it."""

    def __init__(self, stream: TextIO | None):
        self.failure: OSError | None = None
        self._is_closed = stream is None
        self._stream = stream or open(os.devnull, "w")  # noqa: SIM115
        if isinstance(self._stream, io.TextIOWrapper):
            self._stream.reconfigure(errors="backslashreplace")

    def write(self, text: str) -> int:
        if self._is_closed and text:
            self.failure = OSError(errno.EBADF, "it is closed")
        self._attempt("write", text)
        return len(text)

    def flush(self) -> None:
        self._attempt("flush")

    def _attempt(self, method: str, *arguments: str) -> None:
        try:
            getattr(self._stream, method)(*arguments)
        except OSError as error:
            self.failure = self.failure or error
            # Typer can reach past this guard to the buffer, so the file itself is replaced.
            with open(os.devnull, "w") as nowhere:
                os.dup2(nowhere.fileno(), self._stream.fileno())

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def reserved(stdout: TextIO | None) -> TextIO | None:
    """A stream that alone leads to standard output. What a model's C code prints goes to errors."""
    if stdout is not sys.__stdout__ or stdout is None or sys.stderr is None:
        return stdout
    ours = os.dup(stdout.fileno())
    os.dup2(sys.stderr.fileno(), stdout.fileno())
    return open(ours, "w", encoding=stdout.encoding)

"""Guard standard output and error, so that a full or closed stream does not stop the work."""

import errno
import io
import os
import sys
from typing import Any, TextIO


class GuardedStream:
    """A stream that keeps its first error in `failure`, and discards all later output."""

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
            # Typer can write to the buffer directly, so the file descriptor itself is redirected.
            with open(os.devnull, "w") as nowhere:
                os.dup2(nowhere.fileno(), self._stream.fileno())

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def reserved(stdout: TextIO | None) -> TextIO | None:
    """Return a private copy of standard output, and redirect the original to standard error.

    This keeps whatever a model's C code prints out of the JSON.
    """
    if stdout is not sys.__stdout__ or stdout is None or sys.stderr is None:
        return stdout
    ours = os.dup(stdout.fileno())
    os.dup2(sys.stderr.fileno(), stdout.fileno())
    return open(ours, "w", encoding=stdout.encoding)

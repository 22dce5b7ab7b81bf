"""The entry point of the command. It imports little, so that Ctrl-C is handled from the start."""

import _thread
import gc
import signal
import sys
import threading
from types import FrameType

# At Python's default threshold, importing the libraries triggers full garbage collections that take
# about half a second in all.
_OBJECTS_BETWEEN_COLLECTIONS = 10_000


def _interrupt(number: int, frame: FrameType | None) -> None:
    """Raise KeyboardInterrupt, but only after any import in progress has ended.

    A library that is interrupted while it loads may swallow the interrupt, or report a broken
    install.
    """
    while frame is not None and not frame.f_code.co_filename.startswith("<frozen importlib"):
        frame = frame.f_back
    if frame is None:
        raise KeyboardInterrupt
    again = threading.Timer(0.02, _thread.interrupt_main)
    again.daemon = True
    again.start()


def main() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    is_heeded = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    try:
        if is_heeded:
            signal.signal(signal.SIGINT, _interrupt)
        from fairsift._cli import main as command

        command.main()
    except KeyboardInterrupt:
        sys.exit(130)
    finally:
        if is_heeded:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
        # This spares Python a search of every object for cycles as it exits.
        gc.freeze()


if __name__ == "__main__":
    main()

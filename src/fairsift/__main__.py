"""Where the command starts. It imports little, so that Ctrl-C is handled from the outset."""

import _thread
import gc
import signal
import sys
import threading
from types import FrameType

# With fewer, loading the libraries sets off full collections, which take half a second in all.
_OBJECTS_BETWEEN_COLLECTIONS = 10_000


def _interrupt(number: int, frame: FrameType | None) -> None:
    """Waits for an import to end: a library would swallow the interrupt, or blame its install."""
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
        gc.freeze()  # Python would search every object for cycles as it exits.


if __name__ == "__main__":
    main()

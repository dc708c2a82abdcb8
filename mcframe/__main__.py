"""Where the ``mcframe`` command and ``python -m mcframe`` start."""

import gc
import os
import signal


def main() -> None:
    """Load the command and run it. Until it has begun there is nothing to save, so Ctrl-C just ends the process."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, lambda number, frame: os._exit(128 + number))
    # Libraries make half a million objects as they load, and none is garbage. Searching them, again and again and once
    # more at exit, would take a fifth of a small job's time.
    gc.set_threshold(100_000)
    from mcframe.cli import main as command

    try:
        command.main()
    finally:
        gc.freeze()


if __name__ == "__main__":
    main()

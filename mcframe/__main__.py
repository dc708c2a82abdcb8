"""Where the ``mcframe`` command and ``python -m mcframe`` start."""

import os
import signal


def main() -> None:
    """Load the command and run it. Until it has begun there is nothing to save, so Ctrl-C just ends the process."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, lambda number, frame: os._exit(128 + number))
    from mcframe.cli import main as command

    command.main()


if __name__ == "__main__":
    main()

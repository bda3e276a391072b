"""The `opmeter` command, which is a native program inside this package."""

import os
import signal
import sys
from typing import NoReturn

from ._commands import COMMAND


def main() -> NoReturn:
    # Python ignores these, which a recorded program would inherit.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    # Only for the commands that need the extras, as a recorded program would inherit this too.
    if set(sys.argv[1:2]) & {"export", "optimise", "optimize"}:
        os.environ.setdefault("OPMETER_PYTHON", sys.executable)
    os.execv(COMMAND, [COMMAND, *sys.argv[1:]])


if __name__ == "__main__":
    main()

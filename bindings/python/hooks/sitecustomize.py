"""`opmeter record` puts this folder first on PYTHONPATH, so Python runs this as it starts."""

import os
import sys


def _start() -> None:
    folder = os.path.dirname(__file__)
    try:
        import _opmeter_hooks

        _opmeter_hooks.install(int(os.environ.get("OPMETER_BUDGET_PPM", 10_000)) / 1e6)
    except Exception as error:
        sys.stderr.write(f"opmeter: this Python process is not recorded: {error!r}\n")
    sys.path[:] = [entry for entry in sys.path if entry != folder]
    # The program may have one of its own, which this one hid.
    own = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        sys.modules[__name__] = own
        if error.name != __name__:
            raise


_start()

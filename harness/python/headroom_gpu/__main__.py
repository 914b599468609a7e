"""The `headroom` command, and `python -m headroom_gpu`."""

import os
import signal
import sys
from typing import NoReturn

from headroom_gpu import installation


def main() -> NoReturn:
    # Python plugins then run in the environment that this package is installed in.
    os.environ.setdefault("HEADROOM_PYTHON", sys.executable)
    # Python ignores these two, and a program that it becomes would go on ignoring them.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    try:
        os.execv(installation.command(), ["headroom", *sys.argv[1:]])
    except OSError as error:
        print(f"headroom: {error}", file=sys.stderr)
        sys.exit(3)


if __name__ == "__main__":
    main()

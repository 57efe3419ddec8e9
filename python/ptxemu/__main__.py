"""The command, as the wheel installs it."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    command = Path(__file__).resolve().parent / "bin/ptxemu"
    # Python ignores these, and a program inherits that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(command, ["ptxemu", *sys.argv[1:]])


if __name__ == "__main__":
    main()

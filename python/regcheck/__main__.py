"""The `regcheck` command."""

import signal
import sys

from . import _native


def main() -> int:
    """Run the command. Ctrl-C ends it at once, as it ends the native one."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.run_command(sys.argv)


if __name__ == "__main__":
    sys.exit(main())

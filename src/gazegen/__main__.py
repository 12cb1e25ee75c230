"""Run the command line as ``python -m gazegen``."""

import sys

from gazegen.cli import main

if __name__ == "__main__":
    sys.exit(main())

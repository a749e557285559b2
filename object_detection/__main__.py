"""python -m object_detection COMMAND"""

import sys

from object_detection.cli.main import main

if __name__ == "__main__":
    sys.exit(main())

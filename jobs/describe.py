"""`recspark describe`, for spark-submit."""

import sys

from recspark.app.cli import main

raise SystemExit(main(["describe", *sys.argv[1:]]))

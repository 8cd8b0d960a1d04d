"""`recspark demo`, for spark-submit."""

import sys

from recspark.app.cli import main

raise SystemExit(main(["demo", *sys.argv[1:]]))

"""`recspark evaluate`, for spark-submit."""

import sys

from recspark.app.cli import main

raise SystemExit(main(["evaluate", *sys.argv[1:]]))

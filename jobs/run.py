"""`recspark run`, for spark-submit."""

import sys

from recspark.app.cli import main

raise SystemExit(main(["run", *sys.argv[1:]]))

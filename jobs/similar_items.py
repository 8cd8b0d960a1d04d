"""`recspark similar-items`, for spark-submit."""

import sys

from recspark.app.cli import main

raise SystemExit(main(["similar-items", *sys.argv[1:]]))

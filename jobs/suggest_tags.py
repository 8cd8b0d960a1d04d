"""`recspark suggest-tags`, for spark-submit."""

import sys

from recspark.app.cli import main

raise SystemExit(main(["suggest-tags", *sys.argv[1:]]))

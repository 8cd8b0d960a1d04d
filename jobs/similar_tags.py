"""`recspark similar-tags`, for spark-submit."""

import sys

from recspark.app.cli import main

raise SystemExit(main(["similar-tags", *sys.argv[1:]]))

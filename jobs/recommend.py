"""`recspark recommend`, for spark-submit."""

import sys

from recspark.app.cli import main

raise SystemExit(main(["recommend", *sys.argv[1:]]))

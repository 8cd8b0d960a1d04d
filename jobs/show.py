"""`recspark show`, for spark-submit."""

import sys

from recspark.app.cli import main

raise SystemExit(main(["show", *sys.argv[1:]]))

"""`recspark rollback`, for spark-submit."""

import sys

from recspark.app.cli import main

raise SystemExit(main(["rollback", *sys.argv[1:]]))

from recspark.app.cli import main

raise SystemExit(main())

from shapshift.cli import main

raise SystemExit(main())

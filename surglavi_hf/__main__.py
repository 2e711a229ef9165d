from surglavi_hf._cli.main import main

raise SystemExit(main())

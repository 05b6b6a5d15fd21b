"""The checks of `gitmem doctor`. Those that a session start also runs are in `root_checks`."""

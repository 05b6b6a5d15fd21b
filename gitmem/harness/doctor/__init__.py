"""The checks of `gitmem doctor`. The session-start hook also runs those in `root_checks`."""

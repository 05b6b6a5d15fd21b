"""The checks of `gitmem doctor`. The session-start hook also runs those in `root_checks`."""


def __getattr__(name: str):  # type: ignore[no-untyped-def]
    if name not in ("examine", "mend"):
        raise AttributeError(name)
    from gitmem.harness.doctor import checks

    return getattr(checks, name)

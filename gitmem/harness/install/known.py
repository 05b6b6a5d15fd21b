from gitmem.harness import registry

INSTALLERS = {name: registry.installer(name) for name in registry.NAMES}
for _name, _each in INSTALLERS.items():
    _each.TITLE = registry.adapter(_name).title  # type: ignore[attr-defined]

"""The name that every clone of a project has in common. Cheap enough for a hook: no Git library."""

import os
import re

from gitmem.home import discovery, disk

_MOST_NESTED_INCLUDES = 10
_SECTION = r'\s*\[\s*([\w.-]+)(?:\s+"((?:[^"\\]|\\.)*)")?\s*\]'
_SETTING = r'\s*([\w-]+)\s*=((?:"(?:[^"\\]|\\.)*"|\\.|[^"#;\\])*)'


def origin(project_dir: str) -> str:
    """Such as `github.com/team/shop`, or `github.com/team/shop/api` for a folder of that checkout.

    The same by SSH and by HTTPS, and without credentials. Empty where there is no Git origin.
    Branches on a remote are named after it, so its spelling must never change.
    """
    top = discovery.top_level(project_dir)
    url = top and _origin_url(os.path.join(discovery.common_dir(top), "config"))
    if not top or not url:
        return ""
    below = [part for part in os.path.relpath(project_dir, top).split(os.sep) if part != "."]
    return "/".join([*_address(url), *below])


def _address(url: str) -> list[str]:
    """The host and the folders that a URL names."""
    # A password may hold a slash. After a host and a slash, though, an @ is part of the path.
    if found := re.match(r"([^/]*://)(?![^:@/]*(?::\d+)?/)(.*)@(.*)", url):
        scheme, user, rest = found.groups()
        url = scheme + (f"{user.partition(':')[0]}@" if "ssh" in scheme.lower() else "") + rest
    if "://" in url:
        url = url.partition("?")[0]
    url = re.sub(r"^[^/]*://(?:[^/]*@)?([^/:]*)(?::\d*)?|^[^/]*@", r"\1", url)
    return re.findall(r"[^/:\\]+", url.lower().rstrip("/").removesuffix(".git"))


def _origin_url(config_path: str, depth: int = 0) -> str:
    """The last `remote.origin.url` in a Git config file and in those that it includes."""
    try:
        config = os.fsdecode((disk.read(config_path) or b"").removeprefix(b"\xef\xbb\xbf"))
    except OSError:
        return ""
    url = section = ""
    for line in re.sub(r"\\\r?\n", "", config).splitlines():
        if header := re.match(_SECTION, line):
            section = header[1].lower() + (f".{header[2]}" if header[2] else "")
            line = line[header.end() :]
        if section in ("remote.origin", "include") and (setting := re.match(_SETTING, line)):
            key = f"{section}.{setting[1].lower()}"
            value = re.sub(r'\\(.)|"', r"\1", setting[2].strip())
            if key == "remote.origin.url":
                url = value
            elif key == "include.path" and depth < _MOST_NESTED_INCLUDES:
                included = os.path.join(os.path.dirname(config_path), os.path.expanduser(value))
                url = _origin_url(included, depth + 1) or url
    return url

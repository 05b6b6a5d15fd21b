from gitmem.formats.front_matter import *  # noqa: F403

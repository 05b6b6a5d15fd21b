from gitmem.memory import Topic

__all__ = ["Topic"]

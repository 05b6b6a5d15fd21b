"""Pick the model that the settings ask for. A client is imported only once it is chosen."""

import os

from gitmem.home.settings import Settings
from gitmem.llm.model import NESTED, Model


def choose(
    settings: Settings, harness: str, *, background: bool, hosted: Model | None = None
) -> Model | None:
    """The model for this work, or None if there is none.

    `harness` is empty at a terminal. `hosted` is the harness's own model, where it lends one.
    `background` work may use a model that is too slow to start for a user's turn.
    """
    if settings.llm_provider == "openai":
        from gitmem.llm.endpoint import Endpoint

        return Endpoint(
            settings.llm_base_url,
            settings.llm_model,
            key=settings.llm_api_key or os.environ.get(settings.llm_api_key_env, ""),
        )
    if not settings.llm_provider:
        return None
    if hosted is not None:
        return hosted
    if background and harness in ("claude-code", "") and not os.environ.get(NESTED):
        import shutil

        from gitmem.llm.claude import Claude

        program = shutil.which("claude")
        if program or harness:
            return Claude(program or "claude", settings.llm_model)
    return None

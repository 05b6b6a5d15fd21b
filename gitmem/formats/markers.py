"""What harnesses add to a prompt or an answer, in a hook's payload and in a transcript alike."""

# The text of each `@file` follows this line, and may itself contain the line that ends the list.
ATTACHMENTS = "\n--- Content from referenced files ---"
NO_ANSWER = "[no response text]"


def unquoted(prompt: str) -> str:
    """A prompt without the quotes that a harness's command puts around an argument with a space."""
    inner = prompt[1:-1]
    is_quoted = prompt == f'"{inner}"' and " " in inner and '"' not in inner.replace('\\"', "")
    return inner.replace('\\"', '"') if is_quoted else prompt

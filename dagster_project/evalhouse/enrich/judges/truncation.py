"""Tells from a reply's token count that the server cut the prompt, as Ollama does in silence."""

import re

from evalhouse.enrich.judges.questions import Call

# A server that counts fewer has some other reason, such as a cache: no context is so small.
_SMALLEST_CONTEXT = 1000
# Tokenizers spend at least one token on each of these, and more on the punctuation between them.
_WORD = re.compile(r"[A-Za-z]{1,12}|[0-9]{1,3}|[^\x00-\x7f]{1,6}")
_MANY_CHARS_PER_TOKEN = 4.5
_USUAL_CONTEXTS = frozenset(2**power - less for power in range(10, 21) for less in (0, 1))


def truncation(call: Call, prompt_tokens: int | None) -> str | None:
    """The error to store, if so few tokens cannot have held the whole prompt.

    A count that is the very size of a usual context needs less proof than another.
    """
    text = " ".join(each["content"] for each in call.messages)
    expected = len(text) / _MANY_CHARS_PER_TOKEN
    if prompt_tokens is None or not _SMALLEST_CONTEXT <= prompt_tokens < expected:
        return None
    if prompt_tokens not in _USUAL_CONTEXTS and prompt_tokens >= len(_WORD.findall(text)):
        return None
    return (
        f"The server cut the prompt: it read {prompt_tokens:,} tokens of {len(text):,} characters. "
        "Give it a longer context (for Ollama, OLLAMA_CONTEXT_LENGTH), or lower "
        "judge.max_trace_chars."
    )

"""Telling a model's answer from the reasoning that it writes in the same text."""

import re

_TAG = re.compile(
    r"(?P<open><(?:think|thinking|thought|reasoning)>|\[THINK\]|<\|channel\|>analysis)"
    r"|</(?:think|thinking|thought|reasoning)>|\[/THINK\]|<\|channel\|>final<\|message\|>"
)


def without_reasoning(text: str) -> tuple[str, bool]:
    """The answer, and whether the text ends in the middle of a thought."""
    kept: list[str] = []
    start, thinking = 0, False
    for tag in _TAG.finditer(text):
        if tag["open"] and not thinking:
            kept.append(text[start : tag.start()])
        elif not (tag["open"] or thinking):  # the opening tag was in the model's prompt
            kept.clear()
        start, thinking = tag.end(), bool(tag["open"])
    return "".join(kept if thinking else [*kept, text[start:]]), thinking

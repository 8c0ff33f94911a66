"""Tells a real title from the start of the first prompt, which some clients store in its place."""


def own_title(title: str, first_prompt: str) -> str:
    """A shortened prompt is no title, and may end in the middle of a secret that would then go unnoticed."""
    start = "".join(title.rstrip(".… ").split())
    return "" if "".join(first_prompt.split()).startswith(start) else title

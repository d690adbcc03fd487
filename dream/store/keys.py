"""A memory's key and size, by the rules of beads and Gas Town. A Markdown store keeps to them too."""

KEY_TYPES = ("feedback", "user", "project", "reference", "general")
"""In the order of a briefing."""
LONGEST_KEY = 245
MOST_BYTES = 65_535


def type_in(key: str) -> str:
    """The type of a Gas Town key, such as feedback.no-db-mocks; empty for a key without one."""
    prefix, _, rest = key.partition(".")
    return prefix if rest and prefix in KEY_TYPES else ""

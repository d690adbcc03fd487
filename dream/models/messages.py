"""These functions make an address, or another program's words, fit to show to the user."""

from urllib.parse import urlsplit

from dream.base.secrets import redact
from dream.base.text import one_line, printable


def in_brief(said: str) -> str:
    return one_line(redact(printable(said)), 300).rstrip(".")


def host_of(address: str) -> str:
    """With its port, and without any password."""
    try:
        return urlsplit(address if "//" in address else f"//{address}").netloc.rpartition("@")[2]
    except ValueError:
        return "an address that cannot be read"

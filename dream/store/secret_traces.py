"""Lets later stages hide a secret that stands bare in a note, though no run file holds its value."""

from dream.base.secrets import Redactor
from dream.base.text import digest
from dream.data.manifest import SecretTrace
from dream.store.folder import Store
from dream.store.layout import INDEX

_CHECK_LENGTH = 5


def trace_secrets(store: Store, redactor: Redactor) -> list[SecretTrace]:
    texts = {path: store.text(path) for path in [INDEX, *store.own_notes()]}
    traces = (
        SecretTrace(path, end - start, digest(text[start:end], _CHECK_LENGTH), kind)
        for path, text in texts.items()
        for start, end, kind in redactor.find_known(text)
    )
    return list(dict.fromkeys(traces))


def follow_traces(store: Store, traces: list[SecretTrace]) -> dict[str, str]:
    """The secrets' values, with their kinds."""
    found: dict[str, str] = {}
    for trace in traces:
        text = store.text(trace.note)
        pieces = (text[at : at + trace.length] for at in range(len(text) - trace.length + 1))
        found |= {piece: trace.kind for piece in pieces if digest(piece, _CHECK_LENGTH) == trace.check}
    return found

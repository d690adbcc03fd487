"""Words what an export tells its user."""

from collections import Counter
from collections.abc import Iterator

from dream.base.text import count
from dream.data.manifest import Manifest


def summary_of(manifest: Manifest) -> Iterator[str]:
    """Yield the lines that say what was exported and what was left out."""
    lanes = Counter(account.lane for account in manifest.sources if account.turns or account.lane != "issues")
    names = (("sessions", "session"), ("runs", "run report"), ("issues", "closed issue"))
    parts = [count(lanes[lane], noun) for lane, noun in names if lanes[lane]] or ["no new session or report"]
    line = f"Exported {' and '.join(parts)}, with the store, as {count(len(manifest.units), 'unit')}"
    if not manifest.units:
        line = "Nothing new to read"
    left_out = [
        f"{manifest.already_read:,} already read" if manifest.already_read else "",
        f"{manifest.before_since:,} from before {manifest.options.since}" if manifest.before_since else "",
        f"{count(sum(manifest.redactions.values()), 'secret')} redacted" if manifest.redactions else "",
    ]
    yield "; ".join(filter(None, [line, *left_out])) + "."
    yield from partial_reads(manifest)
    unknown: Counter[str] = sum((Counter(account.unknown_records) for account in manifest.sources), Counter())
    if unknown:
        kinds = ", ".join(kind for kind, _ in unknown.most_common(5))
        yield (f"Skipped {count(unknown.total(), 'record')} of kinds that this dream does not know: {kinds}.")


def partial_reads(manifest: Manifest) -> Iterator[str]:
    """Yield a line for each source that was read only in part."""
    for account in manifest.sources:
        if account.bad_lines or account.problems:
            yield f"{account.path} was read only in part: {'; '.join(account.shortfalls())}."

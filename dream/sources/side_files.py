"""Long output that a harness saved beside its log."""

from pathlib import Path

from dream.base.encodings import decode
from dream.base.paths import is_within
from dream.sources.lines import LONGEST_LINE
from dream.sources.protocol import Tally


def read_side_file(path: Path, session_folder: Path, tally: Tally) -> str:
    """Empty unless the file lies in the session's own folder, whatever path the log names."""
    try:
        if session_folder.is_symlink() or not path.is_file() or not is_within(path, session_folder):
            return ""
        if path.stat().st_size > LONGEST_LINE:
            tally.problems.append(f"its side file {path.name} is too large to read")
            return ""
        data = path.read_bytes()
    except OSError as error:
        tally.problems.append(f"its side file {path.name[:80]} cannot be read: {error.strerror}")
        return ""
    tally.bytes += len(data)
    return decode(data)[0]

"""TOML files, in any encoding and with any line ends."""

import sys
from pathlib import Path
from typing import Any

from dream.base.encodings import decode
from dream.base.text import with_newlines

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

TOMLDecodeError = tomllib.TOMLDecodeError


def read_toml(path: Path) -> dict[str, Any]:
    return tomllib.loads(with_newlines(decode(path.read_bytes())[0]))

"""Awkward text, and ways to damage what is well formed."""

import json

NOISE = [
    *"[ ] ( ) ` `` ``` <!-- --> | · , ; — : \\ < > * _ # ! \" ' % ---".split(),
    *"\t \r \r\n \n \n\n é 部 \ud800 \x00 \x1b[1m \x85 \u2028 \ufeff ſ ı İ ² ٣".split(" "),
    *"word| and |. |password=|token: |://|2026-02-30|31.12.2026|next Monday|key: ".split("|"),
    "9" * 30,
]
_DEEP = "nested deeply"
JUNK = [
    *(None, True, False, 0, -1, 1.5, 2**63, 10**400, 1e308, float("nan"), float("inf")),
    *("", " ", "x", "\0", "\ud800", "a\nb", "\n@@ 1 owner -\n", "file://[", "/\0", "/\udc80\ud800", "/" + "x" * 5000),
    *("0001-01-01T00:00:00.000Z", "9999-12-31T23:59:59-23:59", "2026-13-45T25:61:61.000Z", "1 ſept 2026"),
    *([], [None], [[]], ["x"], [1, {}], {}, {"type": None}, {"text": 7}, [{"text": ["x"]}], _DEEP),
]


def noise(rng, most, words=()):
    return "".join(rng.choice(words if words and rng.random() < 0.6 else NOISE) for _ in range(rng.randint(0, most)))


def reshaped(rng, record):
    """A copy in which one value is missing, wrapped in a list, or junk."""
    record = json.loads(json.dumps(record))
    holder, key = rng.choice(list(_slots(record)))
    if rng.random() < 0.2:
        del holder[key]
    else:
        holder[key] = [holder[key]] if rng.random() < 0.1 else rng.choice(JUNK)
    return record


def as_json(rng, record):
    depth = rng.choice([200, 900, 3_000])
    return json.dumps(record).replace(f'"{_DEEP}"', "[" * depth + "]" * depth).encode()


def torn(rng, data):
    """Cut short, with a hole, or overwritten in one place."""
    start = rng.randrange(len(data))
    end = rng.choice([len(data), start + 1, start + rng.randint(1, 40)])
    return data[:start] + rng.choice([b"", b"\0" * (end - start), rng.randbytes(end - start)]) + data[end:]


def _slots(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from _slots(value[key])

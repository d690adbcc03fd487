"""How many random secrets pass redaction, beside their name and below it.

    python -m benchmarks.redaction [SEED]

A secret passes if 8 of its characters in a row are left.
"""

import random
import string
import sys

from dream.redact.redactor import redact

ALNUM = string.ascii_letters + string.digits
SIGNS = "".join(sign for sign in string.punctuation if sign not in "\"'`\\")
BESIDE = ["password: ", "password=", "DB_PASSWORD=", "export DB_PASSWORD=", "--password ", "the password is "]
BELOW = ["API key:\n", "## Password\n\n", "Your token is:\n\n```\n"]
ROWS = [
    ("beside, 8 signs", BESIDE, ALNUM + "!@#$%^&*", 12, 24),
    ("beside, 28 signs", BESIDE, ALNUM + SIGNS, 12, 24),
    ("beside, 28 signs, short", BESIDE, ALNUM + SIGNS, 8, 11),
    ("below, letters and digits", BELOW, ALNUM, 20, 48),
    ("below, hexadecimal", BELOW, "0123456789abcdef", 32, 64),
    ("below, 28 signs", BELOW, ALNUM + SIGNS, 12, 24),
]


def passes(opening: str, secret: str) -> bool:
    cleaned = redact(opening + secret)
    return any(secret[at : at + 8] in cleaned for at in range(len(secret) - 7))


def main(seed: int) -> None:
    rng = random.Random(seed)
    for title, openings, alphabet, shortest, longest in ROWS:
        passed = [
            passes(opening, "".join(rng.choices(alphabet, k=rng.randint(shortest, longest))))
            for opening in openings * 1_000
        ]
        print(f"{title}: {sum(passed):,} of {len(passed):,} pass")


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 0)

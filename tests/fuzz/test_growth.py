import pytest

from tests.fuzz.growth import grows_in_step


@pytest.mark.parametrize(
    "parser, opening, repeated, ending",
    [
        ("secrets", "", "s" + "k-", ""),
        ("secrets", "", "gl" + "pat--", ""),
        ("secrets", "", "eyJ-", ""),
        ("secrets", "", "_key", ""),
        ("secrets", "", "secret>", ""),
        ("secrets", "", "cookie:a=", "$"),
        ("dates", "", "tomorrow ", ""),
        ("front matter", "", "a: b\n\n", ""),
        ("sign-off", "</ide_a>", "<ide_a>", ""),
        ("sign-off", "", "“", ""),
        ("claude code", "", "<ide_selection>\n", ""),
        ("plain text", "", "~", "`"),
    ],
)
def test_what_once_took_quadratic_time(parser, opening, repeated, ending, tmp_path):
    assert grows_in_step(parser, opening, repeated, ending, tmp_path)

import shutil
from pathlib import Path

import pytest

from tests.support.script import op
from tests.support.world import World, write

playwright = pytest.importorskip("playwright.sync_api")
MARKUP = '<b id="x" onmouseover="alert(1)">\'&amp;</b></style></title>'
ACTIVE = MARKUP + "<script>alert(1)</script><img src=x onerror=alert(1)>"


@pytest.fixture
def world(tmp_path):
    return World(tmp_path, name='<b id="x">project')


@pytest.fixture
def report(world, dream, model):
    """Markup in everything that a user, a transcript or a model supplies."""
    said, long_word = f"The banner is {MARKUP} from now on.", "w" * 300
    world.note("banner", f"The banner is plain. {ACTIVE} {long_word}", f"the banner {ACTIVE}")
    world.note('<b id="x">name', ACTIVE, listed=False)
    write(world.project / 'runs/<b id="x">.md', ACTIVE)
    log = world.session(said, ACTIVE, gitBranch=MARKUP)
    log.write_text(log.read_text() + "{torn")
    log.rename(log.with_name('<b id="x">.jsonl'))
    model.on(
        "banner is <b",
        op("update", "banner.md", said, edit=("plain", MARKUP), reason=ACTIVE),
        op("retire", ACTIVE, ACTIVE, reason=ACTIVE),
        op("rehook", "banner.md", hook="the banner", reason=ACTIVE),
    )
    model.organizer = lambda prompt: {
        "summary": ACTIVE,
        "drop": [{"proposal": prompt.split("PROPOSAL ")[1][:7], "reason": ACTIVE}],
    }
    return Path(dream.plan("--model", MARKUP)["run"]) / "report.html"


def luminance(css_colour):
    channels = [float(part) / 255 for part in css_colour.partition("(")[2].rstrip(")").split(",")[:3]]
    linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_page_is_readable_and_users_text_stays_text(report, scheme):
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-quic"])
        page = browser.new_page(color_scheme=scheme, viewport={"width": 390, "height": 800})
        events = []
        page.on("dialog", lambda dialog: events.append(dialog.message))
        page.on("request", lambda request: events.append(request.resource_type))
        page.goto(report.as_uri())
        assert events == ["document"] and page.locator("#x, script, img").count() == 0
        for section in ("header", "#update", "#declined", "#unproven"):
            assert MARKUP in page.locator(section).text_content(), section
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        paper = luminance(page.evaluate("getComputedStyle(document.body).backgroundColor"))
        assert (paper > 0.5) == (scheme == "light")
        for selector in ("h1", "figcaption", "nav a", "ins"):
            ink = luminance(page.locator(selector).first.evaluate("node => getComputedStyle(node).color"))
            assert (max(ink, paper) + 0.05) / (min(ink, paper) + 0.05) >= 4.5, selector
        browser.close()

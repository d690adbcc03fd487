"""A merge carries over whatever the survivor does not really say."""

import pytest

from dream.changes.kinds.merge import left_behind
from dream.schema.answers import Edit

APPROVAL = "Deploys need approval."


@pytest.mark.parametrize(
    "stays, goes",
    [
        ("Orders calls billing.", "Billing calls orders."),
        ("Never run the seed script.", "Run the seed script."),
        ("Do not: run the seed script.", "run the seed script."),
        ("The API is on 8080. The panel is on 9090.", "The panel is on 8080."),
        ("Back up the database before migrations.", "After migrations, reindex the database."),
        (f"## Staging\n\n{APPROVAL}\n\n## Production\n\nDeploys run at night.", f"## Production\n\n{APPROVAL}"),
        (f"## Staging\n\n### Web\n\n{APPROVAL}", f"## Production\n\n### Web\n\n{APPROVAL}"),
        (f"## Staging\n\n{APPROVAL}", APPROVAL),
        ("Never:\n\n- Rotate keys.\n- Wipe logs.", "Always:\n\n- Wipe logs."),
        ("Never:\n- Rotate keys.\n- Wipe logs.", "- Wipe logs."),
        (APPROVAL, "## Frozen in December"),
        ("Never do any of these:\n\nDrop tables. Reset the queue.", "Reset the queue."),
        ("- dev\n  - wipe it nightly\n- staging", "- staging\n  - wipe it nightly"),
        ("- [ ] Migrate billing", "- [x] Migrate billing"),
        ("1. Migrate.\n2. Stop the app.", "1. Stop the app.\n2. Migrate."),
        ("**Dev**\n\nWipe it nightly.\n\n**Staging**\n\nKeep it.", "**Staging**\n\nWipe it nightly."),
        ("|callee|caller|\n|billing|orders|\n\n|caller|callee|", "|caller|callee|\n|billing|orders|"),
    ],
)
def test_like_words_are_not_the_same_fact(stays, goes):
    assert left_behind(goes, [stays], []) == goes


@pytest.mark.parametrize(
    "stays, goes, carried",
    [
        (f"# One\n\n{APPROVAL}", "# Two\r\n\r\nDeploys need\r\napproval.", ""),
        (f"## Web\n\n{APPROVAL}", f"## Web\n\n{APPROVAL} They take an hour.", "## Web\n\nThey take an hour."),
        (f"Never:\n\n- Wipe logs.\n\n{APPROVAL}", APPROVAL, ""),
    ],
)
def test_the_same_words_in_the_same_place_are_kept_once(stays, goes, carried):
    assert left_behind(goes, [stays], []) == carried


@pytest.mark.parametrize(
    "goes, said_by, is_dropped",
    [
        ("Someone must approve a deploy.", APPROVAL, True),
        ("Someone must approve a deploy.", "Words that the survivor does not have.", False),
        ("Someone must approve a deploy.", "Deploys need", False),
        ("2 people must approve a deploy.", APPROVAL, False),
    ],
)
def test_a_sentence_named_as_covered_goes_only_while_its_cover_and_specifics_stand(goes, said_by, is_dropped):
    assert left_behind(goes, [APPROVAL], [Edit(goes, said_by)]) == ("" if is_dropped else goes)

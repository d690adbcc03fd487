"""The phrases and commands here are model-labelled."""

import pytest

from dream.hooks.finish_signals import git_work, is_sign_off

SIGN_OFFS = """\
Thanks, that's all for today.
ok let's wrap up
Can you wrap up the session?
Commit this and wrap it up
Great work! I’m done for the day.
we're done here, thanks
Let's call it a day
thanks bye
Good night!
Signing off, see you tomorrow
That's it for now. Please write a recap.
I think we're done
Let's stop here for today
Looks good. Push it, then close out the session.
wrap up for today please
That will be all, thank you
ok thats all for today thanks bye
Let's wrap up and commit
I'm heading out
We can stop here.
Let's wrap up here. Next time we'll do the parser.
We're done, commit and push
<command-name>/wrap-up</command-name>
Danke, das war's für heute
今天就到这里吧"""
OTHER_WORDS = """\
Wrap up the call in a retry loop.
Don't wrap up yet.
Add a goodbye page after logout.
That's all wrong.
Thanks!
Yes, that's it!
Are we done?
That's all?
I'm done, run the tests again
good for now, add the second endpoint
That's all. Next, the lexer.
We're not done for today.
That's all for the parser, now do the lexer.
I'm done. Now fix the tests.
Make it print "good night".
If the tests pass, wrap up
Close the session when the token expires.
The job should stop today
Before we wrap up, explain the cache.
Are you all done?
Why does `bye` fail?
Tell me when you are finished
Open the socket, send the frame, and close the session
Good, now wrap up the loop"""


def test_sign_offs_are_told_from_work():
    assert [text for text in SIGN_OFFS.splitlines() if not is_sign_off(text)] == []
    assert [text for text in OTHER_WORDS.splitlines() if is_sign_off(text)] == []
    assert not is_sign_off("The log ends:\n\nBye\n\nWhy does it crash?")
    assert is_sign_off("That's all for today.\n\nThanks!")


@pytest.mark.parametrize(
    ("command", "output", "work"),
    [
        ("git push", "", {"push"}),
        ("cd app && GIT_TRACE=0 git -C 'my repo' push -u origin HEAD 2>&1 | tail", "", {"push"}),
        ('git commit -m "$(cat <<\'EOF\'\nSay "how"\ngit push\nEOF\n)"', "", {"commit"}),
        ("git commit -am 'x; git push' && git push", "", {"commit", "push"}),
        ("git push --dry-run", "", set()),
        ("git stash push", "", set()),
        ("grep -r 'git push' docs; echo git push", "", set()),
        ("git push | tail", " ! [rejected] main -> main\nerror: failed to push some refs", set()),
        ("git commit -m x; true", "nothing to commit, working tree clean", set()),
    ],
)
def test_only_a_real_push_or_commit_counts(command, output, work):
    assert git_work(command, output) == work

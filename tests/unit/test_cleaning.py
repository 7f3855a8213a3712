import pytest

from sterling.core.cleaning import clean
from sterling.core.errors import Invalid


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        ("RT @ann: @bo @cy_1 You're WRONG 😡 https://t.co/x1", "@user You're WRONG 😡"),
        ("@ann.bsky.social and @bo@toot.example, hello", "@user and @user, hello"),
        ("write to ann@example.org.", "write to ann@example.org."),
        ("thanks @ann.You too", "thanks @user.You too"),
        ("this&not that &amp; 𝐛𝐨𝐥𝐝\n\ttext", "this&not that & bold text"),
        ("https://example.org/only", ""),
    ],
)
def test_default(text, cleaned):
    assert clean(text, "default") == cleaned


def test_paper():
    text = "@Ann  Said 12 times 😡 #ResignNow\n\nhttp://a.example/3"
    assert clean(text, "paper") == "@USER said [NUM] times resignnow [URL]"


def test_none_and_unknown():
    assert clean(" @Ann ", "none") == " @Ann "
    with pytest.raises(Invalid, match="default, paper, none"):
        clean("x", "other")

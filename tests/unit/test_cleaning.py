import json

import pytest

from sterling.core.cleaning import clean
from sterling.core.errors import Invalid
from sterling.core.names import Names
from sterling.core.roster import Politician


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


ROSTER = Names.of(
    [
        Politician("Zoë van der Wiebel", ["Zoë van der Wiebel", "Zozo"], "van der Wiebel"),
        Politician("Ada Quillfeather", ["Ada Quillfeather"], "Quillfeather"),
        Politician("Bo Fox", ["Bo Fox"], "Fox"),
    ]
)


@pytest.mark.parametrize(
    ("text", "cleaned"),
    [
        ("Ada Quillfeather lies, and so does quillfeather's aide", "@user lies, and so does @user's aide"),
        ("#Quillfeather #AdaQuillfeather #van_der_Wiebel #vanderwiebel out", "@user out"),
        ("ZOE VAN DER WIEBEL, zoe\u0308 van der wiebel, v.d. Wiebel and Zozo", "@user, @user, @user and @user"),
        ("@ada Quillfeather resign", "@user resign"),
        ("Fox is as sly as a fox, said bo fox #fox", "@user is as sly as a fox, said @user"),
        ("Quillfeathers, #QuillfeatherOut and Ada stay", "Quillfeathers, #QuillfeatherOut and Ada stay"),
        ("I told Ada, Quillfeather said", "I told Ada, @user said"),
    ],
)
def test_the_default_hides_the_names_on_the_roster(text, cleaned):
    assert clean(text, "default", ROSTER) == cleaned
    assert clean(text, "default", Names(json.loads(json.dumps(ROSTER.spellings)))) == cleaned


def test_names_can_be_kept():
    assert clean("@bo: Ada Quillfeather lies", "keep-names", ROSTER) == "@user: Ada Quillfeather lies"


def test_paper():
    text = "@Ann  Said 12 times 😡 #ResignNow\n\nhttp://a.example/3"
    assert clean(text, "paper") == "@USER said [NUM] times resignnow [URL]"


def test_none_and_unknown():
    assert clean(" @Ann ", "none") == " @Ann "
    with pytest.raises(Invalid, match="default, keep-names, paper, none"):
        clean("x", "other")

"""Which column holds what."""

from collections.abc import Sequence
from dataclasses import dataclass

from sterling_ingest.files.tables import Wanted, plain_name

# In order of preference, spelt as `plain_name` reduces them.
USUAL = {
    role: names.split()
    for role, names in {
        "text": "extendedtweetfulltext fulltext text tweettext posttext commenttext rawcontent body content message "
        "tweet post comment tweets texts sentence caption testcase tekst bericht inhoud nachricht texte texto testo",
        "id": "idstr id tweetid postid statusid messageid commentid itemid docid uri",
        "date": "createdat created createdutc createdtime datetime timestamp date publishedat published postedat "
        "tweetdate postdate time datum fecha",
        "author": "author authorusername authorhandle screenname userscreenname username user handle authorname "
        "fromuser auteur autor gebruiker",
        "author_id": "authorid useridstr userid",
        "label": "labels label goldlabel labelgold gold class classes category categories "
        "annotation choice klasse categorie",
        "lang": "lang language languageguess langs taal sprache langue",
        "retweet": "isretweet isrepost",
        "platform": "platform",
        "accounts": "mentionedaccounts",
    }.items()
}
_EVERY_NAME = frozenset(name for names in USUAL.values() for name in names)
_REPLACED = ("text", "id", "date", "author")
_OWN_NAMES = ("label", "labels", "lang", "isretweet", "mentionedaccounts")


@dataclass(frozen=True, slots=True)
class Columns:
    """The key that fills each field of a post, and the keys that are left over."""

    text: str | None
    id: str | None
    date: str | None
    author: str | None
    author_id: str | None
    label: str | None
    lang: str | None
    retweet: str | None
    platform: str | None
    accounts: str | None
    short_text: str | None  # for rows whose full text is empty
    others: tuple[str, ...]


def find(keys: Sequence[str], named: dict[str, str]) -> Columns:
    """Give each role the column that the user named, or else the one with its most usual name."""
    plain = {plain_name(key): key for key in reversed(keys)}
    roles = {role: name if name in keys else plain.get(plain_name(name)) for role, name in named.items()}
    for role, names in USUAL.items():
        if role not in named:
            free = (plain[name] for name in names if name in plain and plain[name] not in roles.values())
            roles[role] = next(free, None)
    # These are only read from, since their columns may mean something else to the user: `category`, `language`.
    spent = {key for role, key in roles.items() if role in _REPLACED or plain_name(key or "") in _OWN_NAMES}
    return Columns(**roles, short_text=plain.get("text"), others=tuple(key for key in keys if key not in spent))


def wanted(named: dict[str, str]) -> Wanted:
    """Describe the header of a table of posts. A text column given as a number means that there is no header."""
    text = named.get("text")
    return Wanted(
        is_required=lambda name: name == plain_name(text) and not text.isdecimal() if text else name in USUAL["text"],
        is_usual=lambda name: name in _EVERY_NAME,
        missing=lambda header: no_column("text", text, header),
        plain_column="text",
        headerless=lambda cells: text is not None and text.isdecimal() and len(cells) >= int(text),
    )


def no_column(role: str, name: str | None, header: Sequence[str]) -> str:
    listed = ", ".join(cell.strip()[:30] for cell in header[:15] if cell.strip()) or "none"
    if name:
        return f"there is no column called {name} (the columns are: {listed})"
    return f"there is no {role} column (the columns are: {listed}); name it with --{role}-column"

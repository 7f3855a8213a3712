"""What a roster's columns hold, going by their names."""

import re
from typing import Any

from sterling_ingest.files.tables import Wanted, plain_name
from sterling_ingest.roster import accounts

_SINCE, _UNTIL = "(from|since|start|startdate|vanaf|van|von)", "(to|until|end|enddate|tot|bis)"
_ACCOUNT = "(twitter|x|xtwitter|twitterx|bluesky|bsky|mastodon)"
_HANDLE = "(handle|account|username|screenname|gebruikersnaam|profile|profileurl)"
_KIND = "(personal|private|official|office|campaign)"
# What a header, reduced by `plain_name`, may look like.
ROLES = {
    "name": "(full|mp|member|politician|official)?name|(volledige)?naam|politician|politicus|kamerlid|mp|nom(e|bre)?",
    "first": "(first|given)name|first|voornaam|roepnaam|vorname|prenom",
    "particle": "particle|infix|tussenvoegsels?|voorvoegsel",
    "last": "(last|family|sur)name|last|achternaam|nachname|familienname|apellidos?|cognome|sobrenome|apelidos?",
    "alias": "alias(es|sen)?|othernames|bijnaam",
    "nickname": "nicknames?",
    "party": "(political)?party(name)?|partij|fractie|partei|fraktion|parti|partido",
    "account_id": f"({_ACCOUNT}(user|account)?|account|user)ids?(str)?|(bluesky)?did",
    "handle": rf"({_HANDLE}s?|{_KIND}?{_ACCOUNT}({_HANDLE}s?|url|link|naam|name|user)?{_KIND}?)\d?",
    "since": f"(valid)?{_SINCE}",
    "until": f"(valid)?{_UNTIL}",
    "handle_since": f"(handle|account|{_ACCOUNT}){_SINCE}",
    "handle_until": f"(handle|account|{_ACCOUNT}){_UNTIL}",
    "party_since": f"(party|partij){_SINCE}",
    "party_until": f"(party|partij){_UNTIL}",
}


def role_of(column: str) -> str | None:
    return next((role for role, pattern in ROLES.items() if re.fullmatch(pattern, plain_name(column))), None)


def no_people(header: Any) -> str:
    listed = ", ".join(cell[:30] for cell in header[:15] if cell.strip()) or "none"
    return f"a roster needs a column of names or of handles, such as `name` or `handle` (the columns are: {listed})"


WANTED = Wanted(
    is_required=lambda name: (
        role_of(name) in ("name", "last", "handle", "account_id", "party") or name in ("id", "label")
    ),
    is_usual=lambda name: role_of(name) is not None,
    missing=no_people,
    plain_column="name",
    headerless=lambda cells: any(cell.startswith("@") and accounts.is_marked(cell) for cell in cells),
)

"""Each live collector's settings, declared once. The REST schema and the commands are made from these."""

from dataclasses import MISSING, dataclass
from typing import Any, ClassVar

from sterling.core.options import METHODS, Options, option

_HOST = r"([A-Za-z0-9-]+(\.[A-Za-z0-9-]+)*|\[[0-9a-f:]+\])(:\d{1,5})?(/[A-Za-z0-9._/-]*)?"


def address(default: Any, scheme: str = "http") -> Any:
    """No user name, password or query: an address is shown in replies."""
    hint = f"Give an address that starts with {scheme}s://, without a password or a query."
    return option(default, "The service's address.", pattern=rf"(?=.{{1,500}}\Z){scheme}s?://{_HOST}", hint=hint)


def interval(default: float) -> Any:
    return option(default, "Seconds between rounds.", min=0.1, max=30 * 86_400)


def timeout(default: float) -> Any:
    return option(default, "Seconds of silence after which the service counts as stalled.", min=0.1, max=30 * 86_400)


@dataclass(kw_only=True)
class Kind:
    """A subclass's docstring is its command's help."""

    module: ClassVar[str]  # in sterling_ingest.collectors, with a function `collect(run)`
    example: ClassVar[str] = ""  # the options that its command cannot do without
    needs_token: ClassVar[bool] = False
    adds_posts: ClassVar[bool] = True

    timeout: float = timeout(30)


@dataclass(kw_only=True)
class Matching(Kind):
    methods: tuple[str, ...] = option(
        Options.methods, "A kind of mention to look for.", choices=METHODS, length=(1, 100), flag="method"
    )
    lang: str | None = option(None, "Only this language.", pattern="[a-z]{2,3}", hint="Give a code such as nl.")


@dataclass(kw_only=True)
class XSearch(Matching):
    """Search X for the roster's politicians. Needs STERLING_X_TOKEN."""

    module, example, needs_token = "x_search", "--cap 50", True
    url: str = address("https://api.x.com")
    cap: float = option(MISSING, "The most that may be spent, in US dollars: X charges per post.", min=0.01, max=1e6)
    since: str | None = option(None, "The first day (YYYY-MM-DD). Default: as far back as the search goes.", date=True)
    retweets: bool = option(False, "Include retweets, and pay for the posts that results refer to.")
    archive: bool = option(False, "Search the full archive instead of the last 7 days.")
    interval: float = interval(900)
    query_length: int | None = option(None, "Characters that the account may use in a query.", min=100, max=4096)
    naming: str = option("tweet", "Ask for tweet.fields or post.fields.", choices=("tweet", "post"))
    post_price: float = option(0.005, "Dollars per post read.", min=0.00001, max=10)
    user_price: float = option(0.01, "Dollars per author read.", min=0, max=10)


@dataclass(kw_only=True)
class XDeletions(Kind):
    """Erase the posts that X reports gone, twice a day. Needs STERLING_X_TOKEN."""

    module, needs_token, adds_posts = "x_deletions", True, False
    url: str = address("https://api.x.com")
    all_ids: bool = option(False, "Take posts from plain tables to be X's too.")
    interval: float = interval(12 * 3600)
    timeout: float = timeout(120)


@dataclass(kw_only=True)
class Bluesky(Matching):
    """Follow Bluesky's Jetstream. Needs no account."""

    module = "bluesky"
    url: str = address("wss://jetstream2.us-east.bsky.network/subscribe", "ws")


@dataclass(kw_only=True)
class Mastodon(Kind):
    """Follow hashtags on a Mastodon server. Uses STERLING_MASTODON_TOKEN if it is set."""

    module, example = "mastodon", "--url https://mastodon.example --tag election"
    url: str = address(MISSING)
    tags: tuple[str, ...] = option(
        (),
        "A hashtag to follow. Default: each last name on the roster.",
        pattern=r"#?\w{1,100}",
        hint="A hashtag has only letters, digits and underscores.",
        length=(0, 1000),
        flag="tag",
    )
    interval: float = interval(300)


KINDS: dict[str, type[Kind]] = {"x": XSearch, "x-deletions": XDeletions, "bluesky": Bluesky, "mastodon": Mastodon}


def token_variable(kind: str) -> str:
    """Where the command line finds a platform's token, which so stays out of the shell's history."""
    return f"STERLING_{kind.partition('-')[0].upper()}_TOKEN"

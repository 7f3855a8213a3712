"""X's search, for posts that name a politician, within a spending cap."""

import time
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

import httpx

from sterling.core.errors import Invalid
from sterling.core.roster import Politician, split_words
from sterling_ingest.collectors.run import Finished, Run, body, detail

SMALLEST_PAGE = 10
_WEEK = 7 * 86_400 - 300  # how far back the recent search goes, less a margin
_FIRST_DAY = "2006-03-21"  # without a start, the archive gives 30 days
_FIELDS = {
    "tweet": ("tweet.fields", "created_at,lang,entities,note_tweet,referenced_tweets", "referenced_tweets.id"),
    "post": ("post.fields", "created_at,lang,entities,note_post,referenced_posts", "referenced_posts"),
}


def terms(politicians: Sequence[Politician], methods: Sequence[str], start: float) -> Iterator[str]:
    """Only letters and digits come from the roster, so that nothing in it can act as an operator."""
    day = _iso(start)[:10]
    for person in politicians:
        last = split_words(person.last_name)
        if "handle" in methods:
            held = (each for each in person.handles if each.platform == "x" and (each.until or day) >= day)
            yield from (f"@{each.value}" for each in held)
        if "full_name" in methods:
            yield from (f'"{" ".join(name)}"' for name in map(split_words, person.full_names) if name)
        if last and "hashtag" in methods:
            yield "#" + "".join(last)
        if last and "last_name" in methods:
            yield f'"{" ".join(last)}"'


def pack(wanted: Sequence[str], suffix: str, limit: int) -> list[str]:
    """Join terms into as few queries of at most `limit` characters as their order allows."""
    room, groups = limit - len(f"() {suffix}".strip()), [""]
    for term in (term for term in dict.fromkeys(wanted) if len(term) <= room):
        if groups[-1] and len(groups[-1]) + len(" OR ") + len(term) > room:
            groups.append("")
        groups[-1] += f" OR {term}" if groups[-1] else term
    return [f"({group}) {suffix}".strip() for group in groups if group]


def collect(run: Run) -> None:
    """Sweep all queries a page each in turn, so that a cap that runs out has not gone to the first few names."""
    with run.http() as http:
        while True:
            began = time.time()
            waiting = _queries(run)
            while waiting:
                waiting = [query for query in waiting if _next_page(run, http, query)]
            run.cursor["swept"] = began - 30  # X refuses a start time in the last seconds
            run.save([])
            run.wait(run.settings["interval"])


def _queries(run: Run) -> list[str]:
    settings = run.settings
    filters = [f"lang:{settings['lang']}"] if settings["lang"] else []
    filters += [] if settings["retweets"] else ["-is:retweet"]
    limit = settings["query_length"] or (1024 if settings["archive"] else 512)
    since = datetime.fromisoformat(settings["since"] or _FIRST_DAY).replace(tzinfo=UTC).timestamp()
    earliest = since if settings["archive"] else max(since, time.time() - _WEEK)
    wanted = dict.fromkeys(terms(run.roster().politicians, settings["methods"], earliest))
    # After a change of roster, a query keeps its place unless it lost a term. The others start at the last full sweep.
    queries = {q: at for q, at in run.cursor.get("queries", {}).items() if _terms_in(q) <= wanted.keys()}
    searched = set().union(*map(_terms_in, queries))
    for query in pack([term for term in wanted if term not in searched], " ".join(filters), limit):
        queries[query] = run.cursor.get("queries", {}).get(query) or {"start": run.cursor.get("swept", since)}
    if not queries:
        raise Invalid("The roster has no X handles or names to search for.")
    run.cursor["queries"] = queries
    return list(queries)


def _terms_in(query: str) -> set[str]:
    return set(query[1 : query.rindex(")")].split(" OR "))


def _next_page(run: Run, http: httpx.Client, query: str) -> bool:
    """Fetch and store one page. Says whether the query has more."""
    settings, at = run.settings, run.cursor["queries"][query]
    # At worst each result brings its author, and with retweets two other posts.
    dearest = settings["post_price"] * (3 if settings["retweets"] else 1) + settings["user_price"]
    size = min(500 if settings["archive"] else 100, int((settings["cap"] - run.spent) / dearest + 1e-6))
    if size < SMALLEST_PAGE:
        raise Finished(f"The cap of ${settings['cap']:.2f} allows no further page. Resume with a higher cap to go on.")
    run.wait(1 if settings["archive"] else 0)  # the full archive takes one request a second
    # The most that the page can cost is booked first. If its reply is lost, X may have charged for it all the same.
    run.charge(size * dearest)
    try:
        path = "/2/tweets/search/all" if settings["archive"] else "/2/tweets/search/recent"
        reply = http.get(path, params=_parameters(settings, query, at, size))
    except (httpx.ConnectError, httpx.ConnectTimeout):
        run.charge(-size * dearest)
        raise
    if not reply.is_success:
        run.charge(-size * dearest)
        if sat_out_limit(run, reply) or _dropped_stale_position(reply, at):
            return True
    page = body(reply, dict)
    run.charge(_cost(page, settings) - size * dearest)
    meta = page.get("meta") or {}
    # Results come newest first, so `since_id` moves only after the last page, and then to the first page's newest.
    newest = at.get("newest_id") or meta.get("newest_id")
    if meta.get("next_token"):
        at.update(next_token=meta["next_token"], newest_id=newest)
    else:
        at.update(next_token=None, newest_id=None, since_id=newest or at.get("since_id"))
    run.save_records([{"includes": {}, **page}] if page.get("data") else [])
    return bool(at["next_token"])


def _parameters(settings: dict[str, Any], query: str, at: dict[str, Any], size: int) -> dict[str, Any]:
    name, fields, originals = _FIELDS[settings["naming"]]
    start = None if at.get("since_id") else at["start"]
    if start and not settings["archive"] and start < time.time() - _WEEK:
        start = None  # without one, the search goes as far back as it can
    parameters = {
        "query": query,
        "max_results": size,
        name: fields,
        "expansions": f"author_id,{originals}" if settings["retweets"] else "author_id",
        "start_time": start and _iso(start),
        "since_id": at.get("since_id"),
        "next_token": at.get("next_token"),
    }
    return {key: value for key, value in parameters.items() if value}


def _cost(page: dict[str, Any], settings: dict[str, Any]) -> float:
    includes = page.get("includes") or {}
    posts = len(page.get("data") or ()) + len(includes.get("tweets") or includes.get("posts") or ())
    return float(posts * settings["post_price"] + len(includes.get("users") or ()) * settings["user_price"])


def sat_out_limit(run: Run, reply: httpx.Response) -> bool:
    if reply.status_code == 402:
        raise Invalid("The X account has no credit left. Add some, then resume the collector.")
    if reply.status_code == 429 and "usage-capped" in reply.text:
        raise Invalid("The X account has reached its monthly cap. Resume the collector when it resets.")
    if reply.status_code == 429:
        run.wait_for_reset(reply, reply.headers.get("x-rate-limit-reset"))
    return reply.status_code == 429


def _dropped_stale_position(reply: httpx.Response, at: dict[str, Any]) -> bool:
    """A `since_id` over a week old, or an expired page token, is refused. The search then goes on without it."""
    for key in ("since_id", "next_token"):
        if reply.status_code == 400 and at.get(key) and key in detail(reply):
            at.update({key: None, "next_token": None, "newest_id": None})
            return True
    return False


def _iso(moment: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(moment))

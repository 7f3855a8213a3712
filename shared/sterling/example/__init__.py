"""The example pool's files, and a campaign that suits it."""

from pathlib import Path

POSTS, ROSTER = (Path(__file__).parent / name for name in ("posts.jsonl", "roster.csv"))
LABELS = [
    {"name": "offensive", "description": "Insults, degrades or threatens someone."},
    {"name": "other", "description": "News, questions, praise or civil criticism."},
]
BUDGET = 150

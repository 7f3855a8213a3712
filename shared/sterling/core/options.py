"""A campaign's settings, declared once. The REST schema, the command line and the reference are made from these."""

from dataclasses import dataclass, field
from typing import Any

from sterling.core.cleaning import PRESETS as CLEANINGS


def option(default: Any, help: str, **rules: Any) -> Any:
    """A setting with the default `MISSING` must be given.

    `rules` may hold `choices`, `min`, `max`, `date`, a `pattern` with its `hint`, `file` for a labelled file that is
    uploaded first, and for a list, `length` and `flag`: the name of an option that is repeated.
    """
    return field(default=default, metadata={"help": help, **rules})


# By the function's address, since the command line reads this file and must not wait for NumPy.
STRATEGIES = {
    "balanced": "sterling.core.strategies:balanced",
    "diverse": "sterling.core.strategies:diverse",
    "random": "sterling.core.strategies:random",
    "least-confidence": "sterling.core.strategies:by_least_confidence",
    "margin": "sterling.core.strategies:by_margin",
    "entropy": "sterling.core.strategies:by_entropy",
    "most-probable": "sterling.core.strategies:most_probable",
}
PROTOCOLS = ("continuous", "reinit", "update", "two-step", "random", "upper-bound")
SELF_TRAINING = ("auto", "off", "anchored", "dynamic", "cumulative", "student", "dynamic-student", "gold-silver")
METHODS = ("handle", "full_name", "hashtag", "last_name")

PRESETS: dict[str, dict[str, Any]] = {
    "paper-active": {
        "model": "google-bert/bert-base-uncased",
        "recipe": "paper-active",
        "protocol": "reinit",
        "adapt": "on",
        "cleaning": "none",
        "self_training": "off",
    },
    "paper-transfer": {
        "model": "google-bert/bert-base-multilingual-cased",
        "recipe": "paper-transfer",
        "adapt": "off",
        "cleaning": "paper",
        "self_training": "dynamic",
        "silver_block": 341,
    },
}


@dataclass(frozen=True)
class Source:
    """Labelled posts from another language or domain."""

    pool: str
    mapping: dict[str, str] = field(default_factory=dict)  # its label names to the campaign's
    balance: str = "none"  # or under, up


@dataclass(frozen=True)
class Options:
    multi_label: bool = option(False, "A post can have several labels.")
    audit: float = option(0.2, "Share of the budget kept for the audit.", min=0, max=0.9)
    compare: str | None = option(None, "Roster or file column whose groups the audit should be able to compare.")
    overlap: float = option(0.1, "Share of posts answered twice, once there is a second annotator.", min=0, max=1)
    pilot: int = option(0, "Posts that everyone labels, outside the budget, before it starts.", min=0, max=200)
    price: float | None = option(None, "Cost of one label, to show the budget as money.", min=0, max=1e6)
    suggestions: bool = option(False, "Show the model's guess while labelling. Never in an audit.")
    lease_minutes: float = option(15, "How long an assigned post stays reserved.", min=0.01, max=20160)

    all_posts: bool = option(False, "Include posts that mention nobody on the roster.")
    methods: tuple[str, ...] = option(METHODS[:3], "Kinds of mention that count.", choices=METHODS)
    parties: tuple[str, ...] = option((), "Only posts that mention these parties.")
    languages: tuple[str, ...] = option((), "Only posts marked with these language codes.")
    since: str | None = option(None, "Only posts from this day on (YYYY-MM-DD, UTC).", date=True)
    until: str | None = option(None, "Only posts up to and including this day.", date=True)
    retweets: str = option("include", "What to do with retweets.", choices=("include", "exclude", "only"))

    gold: str | None = option(None, "Posts that people have labelled already. They cost no budget.", file=True)
    dev: str | None = option(None, "Labelled posts that may drive choices.", file=True)
    test: str | None = option(None, "Labelled posts that only report.", file=True)
    sources: tuple[Source, ...] = option((), "Labelled posts from another language or domain, to start the model.")

    model: str | None = option(None, "Hugging Face encoder or folder. Default: by language and hardware.")
    cleaning: str = option("default", "How text is prepared for the model.", choices=tuple(CLEANINGS))
    recipe: str = option("default", "Training hyperparameters.", choices=("default", "paper-active", "paper-transfer"))
    adapt: str = option("auto", "Adapt the encoder to the pool by MLM.", choices=("auto", "on", "off"))
    self_training: str = option("auto", "How the final model learns from silver labels.", choices=SELF_TRAINING)
    student: str | None = option(None, "Encoder of the student in self-training. Default: the same as --model.")
    silver_block: int = option(1000, "Silver labels per self-training iteration.", min=10, max=100_000)
    silver_iterations: int = option(10, "Iterations of the published self-training methods.", min=1, max=100)

    strategy: str | None = option(None, "How posts are picked. Default: by protocol.", choices=tuple(STRATEGIES))
    protocol: str = option("continuous", "When models are trained, and from what.", choices=PROTOCOLS)
    initial_size: int | None = option(None, "Posts in the first round.", min=1, max=1_000_000)
    round_size: int | None = option(None, "Posts in each later round.", min=1, max=1_000_000)
    stop: tuple[str, ...] = option((), "Reasons to stop before the budget is spent.", choices=("plateau", "settled"))
    target: float | None = option(None, "Stop at this macro-F1 on --dev.", min=0, max=1)
    seed: int = option(0, "Seed of every random choice.", min=0, max=2**31 - 1)
    lockstep: bool = option(False, "Wait for each round's models, so that the same answers give the same picks.")
    measure_at: tuple[int, ...] = option((), "Label counts at which to train and score a model as if finishing.", min=0)

    @property
    def silver_method(self) -> str:
        """`self_training`, with `auto` settled: it has not been measured to help under multi-label."""
        if self.self_training == "auto":
            return "off" if self.multi_label else "anchored"
        return self.self_training

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Options":
        fixed: dict[str, Any] = {name: tuple(v) if isinstance(v, list) else v for name, v in values.items()}
        fixed["sources"] = tuple(Source(**source) for source in values.get("sources", ()))
        return cls(**fixed)

"""The quick learner: logistic regression on frozen embeddings and TF-IDF, refitted for every pick."""

import re
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from scipy import sparse, special

from sterling.core.metrics import Bools, Floats

_COLUMNS = 1 << 18
_TOKEN = re.compile(r"\w+|[^\w\s]")
_STEPS = 40
_ONE = np.float32(0.3)  # the intercept's feature; at 1 it would be the steepest direction and slow all others down

# How far the answers may move the weights of embeddings and of words (scikit-learn's C).
EMBEDDING_FREEDOM, WORD_FREEDOM = 3.0, 3.0
BALANCE = 0.5  # a label's posts weigh (the others' count / theirs) ** BALANCE
LABEL_PULL = 8.0  # weight of a label's text at the start; with few classes, names such as "other" say less


@dataclass(frozen=True)
class Features:
    embeddings: Floats  # [texts, dimensions], of unit length
    words: sparse.csr_matrix  # [texts, hashed words and pieces of words]: 1 where one occurs

    @cached_property
    def frequency(self) -> Floats:
        """In how many texts each word occurs."""
        return np.bincount(self.words.indices, minlength=_COLUMNS).astype(np.float32)

    @cached_property
    def standard(self) -> tuple[Floats, Floats]:
        """The centre and scales that give every dimension an equal say, and an embedding a length of about 1."""
        some = self.embeddings[:8192]
        spread = some.std(axis=0)
        return some.mean(axis=0), (spread + 0.1 * spread.mean() + 1e-4) * len(spread) ** 0.5 / 1.1


@lru_cache(maxsize=100_000)
def _columns(word: str) -> tuple[int, ...]:
    """A word and its runs of four letters, which bridge inflections, compounds and scripts without spaces."""
    pieces = [f"<{word}>"[start : start + 4] for start in range(len(word) - 1)] if len(word) > 2 else []
    return tuple(zlib.crc32(piece.encode(errors="replace")) % _COLUMNS for piece in (f" {word}", *pieces))


def word_counts(texts: list[str]) -> sparse.csr_matrix:
    tokens = (_TOKEN.findall(text[:2000].casefold().replace("@user", "")) for text in texts)
    rows = [sorted({column for word in words for column in _columns(word)}) for words in tokens]
    columns = np.fromiter((column for row in rows for column in row), np.int32)
    starts = np.cumsum([0, *map(len, rows)])
    return sparse.csr_matrix((np.ones(len(columns), np.float32), columns, starts), shape=(len(texts), _COLUMNS))


def probabilities(labelled: Features, truth: Bools, label_texts: Features, pool: Features, multi_label: bool) -> Floats:
    """Fit on `labelled`, starting from what the label texts suggest, and score `pool`: [texts, classes]."""
    idf = np.log((1 + pool.words.shape[0]) / (1 + pool.frequency)) + 1
    seen = np.unique(np.concatenate([labelled.words.indices, label_texts.words.indices]))
    centre, spread = pool.standard

    def tfidf(part: Features) -> sparse.csr_matrix:
        norms = np.sqrt(part.words @ idf**2) + 1e-6
        return sparse.diags(1 / norms) @ part.words[:, seen] @ sparse.diags(idf[seen])

    directions = (label_texts.embeddings - label_texts.embeddings.mean(axis=0)) / spread
    directions /= np.linalg.norm(directions, axis=1, keepdims=True) + 1e-6
    shares = ((truth.sum(axis=0) + 0.5) / (len(truth) + 1)).astype(np.float32)
    boost = ((1 - shares) / shares if multi_label else 1 / shares) ** BALANCE
    boost /= 1 if multi_label else boost @ shares
    # The fewer answers a class has, the more its label text has to say.
    pull = (LABEL_PULL * (1 - 1 / len(shares)) ** 2 / np.sqrt(1 + truth.sum(axis=0) / 20)).astype(np.float32)
    prior = np.vstack([directions.T * pull, tfidf(label_texts).T.toarray() * pull, special.logit(shares) / _ONE])

    dense, words, size = (labelled.embeddings - centre) / spread, tfidf(labelled), len(centre)
    freedom = np.repeat(np.array([EMBEDDING_FREEDOM, WORD_FREEDOM, 100], np.float32), [size, len(seen), 1])[:, None]
    squash: Callable[[Floats], Floats] = special.expit if multi_label else lambda z: special.softmax(z, axis=1)
    weights = np.where(truth, boost, 1) if multi_label else (truth @ boost)[:, None]
    fitted = _descend(
        lambda w: dense @ w[:size] + words @ w[size:-1] + _ONE * w[-1],
        lambda errors: np.vstack([dense.T @ errors, words.T @ errors, _ONE * errors.sum(axis=0)]),
        lambda logits: squash(logits) - truth,
        weights.astype(np.float32),
        prior.astype(np.float32),
        freedom,
    )
    on_embeddings = fitted[:size] / spread[:, None]
    on_words = np.zeros((_COLUMNS, truth.shape[1]), np.float32)
    on_words[seen] = fitted[size:-1] * idf[seen, None]
    from_words = pool.words @ on_words / (np.sqrt(pool.words @ idf**2) + 1e-6)[:, None]
    return squash(pool.embeddings @ on_embeddings - centre @ on_embeddings + from_words + _ONE * fitted[-1])


def _descend(
    forward: Callable[[Floats], Floats],
    backward: Callable[[Floats], Floats],
    errors: Callable[[Floats], Floats],
    weights: Floats,
    prior: Floats,
    freedom: Floats,
) -> Floats:
    """Nesterov's descent on the weighted log loss, held near `prior`. All classes move at once, in float32."""
    steepest = np.ones_like(prior)
    for _ in range(4):  # power iteration, for the longest safe step
        steepest = backward(weights * forward(steepest / (np.linalg.norm(steepest, axis=0) + 1e-9)))
    step = 1 / (0.5 * np.linalg.norm(steepest, axis=0) + 1 / freedom.min())
    previous = ahead = prior
    for done in range(_STEPS):
        current = ahead - step * (backward(weights * errors(forward(ahead))) + (ahead - prior) / freedom)
        previous, ahead = current, current + done / (done + 3) * (current - previous)
    return previous

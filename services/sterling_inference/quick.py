"""The quick learner: logistic regression on frozen embeddings and TF-IDF, refitted for every pick."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, special
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.preprocessing import normalize

from sterling.core.metrics import Bools, Floats

_WORDS = HashingVectorizer(n_features=1 << 18, alternate_sign=False, norm=None, binary=True, dtype=np.float32)
C = 3.0


@dataclass(frozen=True)
class Features:
    embeddings: Floats  # [texts, dimensions], of unit length
    words: sparse.csr_matrix  # [texts, hashed words]: 1 where a word occurs


def word_counts(texts: list[str]) -> sparse.csr_matrix:
    return _WORDS.transform(texts) if texts else sparse.csr_matrix((0, _WORDS.n_features), dtype=np.float32)


def probabilities(labelled: Features, truth: Bools, pool: Features, multi_label: bool) -> Floats:
    """Fit on `labelled`, and score `pool`: [texts, classes]."""
    from scipy.optimize import minimize

    frequency = np.bincount(pool.words.indices, minlength=pool.words.shape[1])
    idf = sparse.diags(np.log((1 + pool.words.shape[0]) / (1 + frequency), dtype=np.float32) + 1)
    seen = np.unique(labelled.words.indices)
    words, pool_words = (normalize(part.words @ idf)[:, seen] for part in (labelled, pool))
    dense, classes = labelled.embeddings.shape[1], truth.shape[1]

    def predict(weights: Floats, embeddings: Floats, tfidf: sparse.csr_matrix) -> Floats:
        logits = embeddings @ weights[:dense] + tfidf @ weights[dense:-1] + weights[-1]
        result: Floats = special.expit(logits) if multi_label else special.softmax(logits, axis=1)
        return result

    def objective(flat: Floats) -> tuple[float, Floats]:
        weights = flat.reshape(-1, classes).astype(np.float32)
        probs = predict(weights, labelled.embeddings, words)
        likelihood = np.where(truth, probs, 1 - probs) if multi_label else probs[truth]
        error = probs - truth
        gradient = np.vstack([labelled.embeddings.T @ error, words.T @ error, error.sum(axis=0)])
        gradient[:-1] += weights[:-1] / C
        loss = -np.log(likelihood + 1e-9).sum() + np.square(weights[:-1]).sum() / (2 * C)
        return float(loss), gradient.ravel().astype(np.float64)

    start = np.zeros((dense + len(seen) + 1, classes))
    start[-1] = special.logit((truth.sum(axis=0) + 0.5) / (len(truth) + 1))
    fitted = minimize(objective, start.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": 30, "maxcor": 5})
    return predict(fitted.x.reshape(-1, classes).astype(np.float32), pool.embeddings, pool_words)

"""A linear SVM on TF-IDF of words and characters, trained on random labels: the floor that a transformer must beat."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_union
from sklearn.svm import LinearSVC

from sterling.core.campaign import fold
from sterling.core.cleaning import clean
from sterling.core.errors import Invalid
from sterling.core.metrics import Bools, decide, indicators
from sterling_cli.simulation.runs import training_budget
from sterling_ingest.items import Post


def run(train: Sequence[Post], test: Sequence[Post], names: list[str], body: dict[str, Any]) -> dict[str, Any]:
    def truth(posts: Sequence[Post]) -> Bools:
        return indicators([[fold(label) for label in post.labels or ()] for post in posts], [*map(fold, names)])

    def positions(marks: Bools) -> list[list[int]]:
        return [np.flatnonzero(row).tolist() for row in marks]

    order, points = np.random.default_rng(body["seed"]).permutation(len(train)), []
    for size in sorted({min(size, len(train)) for size in (*body["measure_at"], training_budget(body))} - {0}):
        chosen = [train[i] for i in order[:size]]
        tfidf = make_union(TfidfVectorizer(ngram_range=(1, 2)), TfidfVectorizer(analyzer="char", ngram_range=(3, 5)))
        try:
            known = tfidf.fit_transform([clean(post.text, "paper") for post in chosen])
        except ValueError:
            raise Invalid(f"The SVM finds no words in its {size} posts. Leave out --svm.") from None
        unknown = tfidf.transform([clean(post.text, "paper") for post in test])
        margins = [
            LinearSVC(random_state=0).fit(known, column).decision_function(unknown)
            if 0 < column.sum() < size
            else np.full(len(test), 99.0 if column.any() else -99.0)
            for column in truth(chosen).T
        ]
        predicted = decide(expit(np.column_stack(margins)), body["multi_label"])
        found = Counter(dict(zip(names, truth(chosen).sum(axis=0).tolist(), strict=True)))
        points.append(
            {"labels": size, "truth": positions(truth(test)), "predicted": positions(predicted), "found": found}
        )
    return {"points": points}

"""Fitting one logistic regression, and writing it down in whole numbers."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Final

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from decisions.features import ONE, is_feature
from decisions.policy.learned_model import MOST_TERMS, Estimator, Question, Term

_FEWEST_SIGHTINGS: Final = 5


def fit(question: Question, rows: Sequence[Mapping[str, int]], labels: Sequence[bool], freedom: float) -> Estimator:
    """`freedom` is scikit-learn's `C`: the less of it, the nearer to zero the weights stay."""
    sightings = Counter(name for row in rows for name, value in row.items() if value)
    names = sorted(
        name for name, count in sightings.most_common(MOST_TERMS) if count >= _FEWEST_SIGHTINGS and is_feature(name)
    )
    if not names:
        base = np.log(sum(labels) / (len(labels) - sum(labels)))
        return Estimator(question=question, beats_baselines=False, base=round(base * ONE), terms=())
    values = np.array([[row.get(name, 0) for name in names] for row in rows]) / ONE
    scaler = StandardScaler().fit(values)
    fitted = LogisticRegression(C=freedom, max_iter=1000).fit(scaler.transform(values), labels)
    terms = tuple(
        Term(feature=name, weight=round(weight * ONE), typical=round(mean * ONE))
        for name, weight, mean in zip(names, fitted.coef_[0] / scaler.scale_, scaler.mean_, strict=True)
    )
    return Estimator(question=question, beats_baselines=False, base=round(fitted.intercept_[0] * ONE), terms=terms)

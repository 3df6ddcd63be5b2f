"""Training for one question: score the method on held-out tasks, then fit it to all of them."""

from collections.abc import Callable, Mapping, Sequence
from math import exp
from statistics import pstdev
from typing import Final

import msgspec

from analytics.learn import splits
from analytics.learn.examples import Example
from analytics.learn.fitting import fit
from analytics.learn.scoring import Scores, score
from decisions.features import ONE, meaning
from decisions.policy.learned_model import Estimator, Question, Term

_KINDS: Final[dict[Question, tuple[str, str]]] = {
    "failure": ("a failed run", "a run that succeeded"),
    "escalation": ("an escalation that was needed", "one that was not"),
}
_FREEDOM: Final = 0.05  # the moments of one run are much alike, so there is less data than there are rows
# The baselines have few weights, and holding those back as well would flatter the model.
_CONTENDERS: Final[dict[str, tuple[Callable[[Example], Mapping[str, int]], float]]] = {
    "model": (lambda example: example.features, _FREEDOM),
    "rules": (lambda example: example.rules, 1.0),
    "step count": (lambda example: {"calls": example.features["calls"]}, 1.0),
}
_CHANGES: Final = {"count": ("twice the {}", 1.0), "share": ("{}, 10 points more", 0.1), "fact": ("{}", 1.0)}


class Weight(msgspec.Struct):
    feature: str
    change: str
    odds: float
    """What that change multiplies the odds by, all else being equal."""


class Finding(msgspec.Struct):
    question: Question
    examples: int
    runs: int
    tasks: int
    too_little_data: str | None = None
    beats_baselines: bool = False
    scores: Scores | None = None
    weights: list[Weight] = []
    """Those that move the estimates most come first."""


def train(question: Question, examples: Sequence[Example], by_time: bool = False) -> tuple[Finding, Estimator | None]:
    finding = Finding(question, len(examples), len({e.run_id for e in examples}), len({e.task for e in examples}))
    try:
        splits.require_enough(examples, *_KINDS[question])
        folds = splits.by_time(examples) if by_time else splits.by_task(examples)
    except splits.TooLittleDataError as error:
        finding.too_little_data = str(error)
        return finding, None
    chances: dict[str, list[float]] = {name: [] for name in _CONTENDERS}
    for name, (known, freedom) in _CONTENDERS.items():
        for fold in folds:
            estimator = fit(question, [known(example) for example in fold.train], _labels(fold.train), freedom)
            chances[name] += (estimator.chance(known(example)) for example in fold.test)
    tested = [example for fold in folds for example in fold.test]
    finding.scores = score(chances, _labels(tested), [example.task for example in tested])
    finding.beats_baselines = not finding.scores.unbeaten()
    estimator = fit(question, [example.features for example in examples], _labels(examples), _FREEDOM)
    terms = sorted(estimator.terms, key=lambda term: -pstdev(term.push(example.features) for example in examples))
    finding.weights = [_weight(term) for term in terms if term.weight]
    return finding, estimator.model_copy(update={"beats_baselines": finding.beats_baselines})


def _labels(examples: Sequence[Example]) -> list[bool]:
    return [bool(example.label) for example in examples]


def _weight(term: Term) -> Weight:
    words, unit = meaning(term.feature)
    change, size = _CHANGES[unit]
    return Weight(term.feature, change.format(words), exp(term.weight / ONE * size))

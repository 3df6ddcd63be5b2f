"""Models written out in full, and histories with a pattern planted in them."""

import random

from tests.support.events import answered, event, proposed, ran

START = 1_700_000_000


def estimator(question, base=0, **weights):
    terms = [{"feature": name, "weight": weight, "typical": 0} for name, weight in weights.items()]
    return {"question": question, "beats_baselines": True, "base": base, "terms": terms}


def model(*estimators):
    return {"format": 1, "estimators": list(estimators)}


def calls(count, failing=False):
    """Calls that no rule minds, as each is new and fails in a way of its own."""
    if failing:
        return [ran(f"./job {n}", f"KeyError: 'name_{'abcdefghij'[n % 10] * (n // 10 + 1)}'", 1) for n in range(count)]
    return [ran(f"echo {n}", f"word {'x' * n}") for n in range(count)]


def of_run(number, events, **fields):
    return [{**raw, "run_id": f"run-{number}", "time": START + 1000 * number, **fields} for raw in events]


def planted_history(runs=80):
    """Runs with failing calls mostly fail, and a change of schema is mostly refused where one of interface is not."""
    chance = random.Random(1).random
    for number in range(runs):
        troubled, schema = number % 2 == 0, number % 3 == 0
        assessed = "requires_replan" if schema == (chance() < 0.95) else "silent_continue"
        yield from of_run(
            number,
            [
                *calls(5, troubled),
                proposed("data_schema" if schema else "public_interface"),
                event("architecture.impact.completed", decision=assessed),
                *([proposed("migration"), answered()] if number % 8 == 0 else []),
                event("run.ended", outcome="failed" if troubled == (chance() < 0.9) else "succeeded"),
            ],
        )

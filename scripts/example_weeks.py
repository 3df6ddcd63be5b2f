"""Writes examples/two-weeks: invented logs of three projects, whose spend doubles in the second week."""

import json
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

FOLDER = Path(__file__).parents[1] / "examples" / "two-weeks"
MONDAY = datetime(2026, 9, 7, tzinfo=UTC)
MODELS = {"storefront": "claude-sonnet-4-5", "billing": "claude-sonnet-4-5", "search": "claude-haiku-4-5"}
DOLLARS_A_MILLION = {"claude-sonnet-4-5": (3, 0.3, 15), "claude-haiku-4-5": (1, 0.1, 5)}  # input, cached, output
MODULES = {
    "storefront": ("cart", "coupons", "reviews", "shipping", "wishlist"),
    "billing": ("invoices", "refunds", "taxes", "ledger"),
    "search": ("ranking", "synonyms", "facets"),
}
DATABASE_DOWN = 'Seeding the test database\nerror: password authentication failed for user "billing_ci"'
INDEX_BUSY = "error: the search index is still warming up"


class Run:
    def __init__(self, project: str, day: int, hour: int) -> None:
        self.project, self.day = project, day
        self.time = MONDAY + timedelta(days=day, hours=hour)
        self.module = MODULES[project][day % len(MODULES[project])]
        self.id = f"{project}-{self.time:%m%d}"
        self.context = 14_000 + 900 * (day * hour % 7)
        self.cached = 0
        self.events: list[dict[str, Any]] = []
        intent = f"Fix the open bug in {self.module}"
        self.add("run.started", intent=intent, project=project, runtime="example-agent", model=MODELS[project])

    def add(self, type_: str, **fields: Any) -> None:
        self.time += timedelta(seconds=6)
        self.events.append({"type": type_, "run_id": self.id, "time": f"{self.time:%Y-%m-%dT%H:%M:%SZ}", **fields})

    def call(self, tool: str, arguments: object, output: str, **fields: Any) -> None:
        fresh, cached, written = DOLLARS_A_MILLION[MODELS[self.project]]
        cost = round(((self.context - self.cached) * fresh + self.cached * cached + 600 * written) / 1e6, 5)
        self.add(
            "model.responded", input_tokens=self.context, cached_tokens=self.cached, output_tokens=600, cost_usd=cost
        )
        self.cached, self.context = self.context, self.context + 2_400
        self.add("tool.finished", tool=tool, input=arguments, output=output, **fields)

    def shell(self, command: str, output: str, exit_code: int = 0) -> None:
        self.call("bash", command, output, exit_code=exit_code)

    def change_the_code(self) -> None:
        path = f"{self.project}/{self.module}.py"
        self.call("Read", {"file_path": path}, "1\tdef page(rows, size):\n2\t    return rows[: size - 1]", ok=True)
        self.call("Edit", {"file_path": path, "old_string": "size - 1", "new_string": "size"}, "Updated.", ok=True)

    def finish(self) -> None:
        self.shell(f"pytest tests/test_{self.module}.py -q", "6 passed in 0.41s")
        self.add("run.ended", outcome="succeeded")


def storefront(run: Run) -> None:
    if run.day % 4 == 1:
        run.add("effort.changed", effort="high_assurance")
    if run.day % 3 == 0:
        failure = f"FAILED tests/test_{run.module}.py::test_page - IndexError: list index out of range\n1 failed"
        run.shell(f"pytest tests/test_{run.module}.py -q", failure, 1)
    run.change_the_code()
    run.finish()


def billing(run: Run) -> None:
    run.change_the_code()
    if run.day < 8:
        run.shell("./scripts/seed-db.sh", "Seeding the test database\nLoaded 40 accounts")
        run.finish()
        return
    for _ in range(13 + run.day % 4):  # the password was changed on the second Tuesday
        run.shell("./scripts/seed-db.sh", DATABASE_DOWN, 1)
    run.add("run.ended", outcome="failed")


def search(run: Run) -> None:
    run.change_the_code()
    for _ in range(3 if run.day % 5 == 2 else 0):
        run.shell("./scripts/reindex.sh", INDEX_BUSY, 1)
    run.shell("./scripts/reindex.sh", "Indexed 1,204 products")
    run.finish()


def logs() -> dict[str, str]:
    """Give the text of each project's file."""
    texts = {}
    for hour, work in ((9, storefront), (11, billing), (14, search)):
        runs = [Run(work.__name__, day, hour) for day in range(14)]
        for run in runs:
            work(run)
        texts[f"{work.__name__}.jsonl"] = "".join(json.dumps(event) + "\n" for run in runs for event in run.events)
    return texts


if __name__ == "__main__":
    for name, text in logs().items():
        (FOLDER / name).write_text(text, encoding="utf-8", newline="\n")

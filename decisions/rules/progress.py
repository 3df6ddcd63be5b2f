"""Whether a finished call brought its agent anything new, and for how long nothing has."""

from typing import Final

from decisions.derived import Derived
from decisions.digests import short_key
from decisions.policy.waste import Patience
from decisions.rules import episodes
from decisions.rules.turn import Finding, Turn
from decisions.rules.wording import times
from decisions.state import Progress, Seen, Streak, remember

_RESULTS: Final = 48
_RESULTS_AMONG_MANY: Final = 12  # for each of more than two agents
_EDITS: Final = 12
_FAILURES: Final = 6
_PAGED_FILES: Final = 8
_RANGES: Final = 3


def judge_call(turn: Turn, call: Derived, is_check: bool) -> None:
    progress = episodes.progress_of(turn)
    if call.waits:
        progress.slept += int(min(call.waits, 86_400))
    made = _count_edit(progress, call) if call.changed else 0
    if call.ok is False:
        _judge_failure(turn, progress, call, is_check)
        return
    if progress.failures:
        _forget_overcome(progress, call, is_check)
    if made > 1:
        _stale(turn, progress, call, made, f"The same edit, `{call.label}`, was made {times(made)}.")
    elif call.changed:
        if not _undoes(progress, call):
            _gain(turn, progress)
    else:
        _judge_result(turn, progress, call)


def _count_edit(progress: Progress, call: Derived) -> int:
    """Note a change to the files, and give how often this same change has been made."""
    progress.edits += 1
    for path in call.writes:
        progress.pages.pop(short_key(path.rpartition("/")[2]), None)
    if not call.writes:
        progress.pages.clear()
    made = 1
    if call.edit:
        key = short_key(call.edit)
        made += progress.edits_made.get(key, 0)
        remember(progress.edits_made, key, made, _EDITS)
    if made == 1 and not _undoes(progress, call):
        progress.results.clear()  # after a real change, even an old answer is news
    return made


def _undoes(progress: Progress, call: Derived) -> bool:
    return call.undoes is not None and short_key(call.undoes) in progress.edits_made


def _judge_result(turn: Turn, progress: Progress, call: Derived) -> None:
    if call.call is None or call.result is None:
        _gain(turn, progress)  # what was not recorded cannot be shown to repeat
        return
    policy, clock = turn.rules.waste, int(turn.state.clock or 0)
    key, call_key = short_key(call.call + call.result), short_key(call.call)
    earlier = progress.results.get(key)
    waited = earlier is not None and (
        clock - earlier.clock >= policy.polling_seconds > 0 < earlier.clock
        or progress.slept - earlier.slept >= policy.sleep_seconds
    )
    count = earlier.count + 1 if earlier and not waited else 1
    known_lines = call.lines is not None and _reread(progress, call, call.lines)
    # The same read with another result means that the file changed behind the run's back.
    if known_lines and not earlier and any(seen.call == call_key for seen in progress.results.values()):
        known_lines = False
    size = _RESULTS if len(turn.state.agents) <= 2 else _RESULTS_AMONG_MANY
    remember(progress.results, key, Seen(count, call_key, clock, progress.slept), size)
    if count > 1 or (known_lines and not waited):
        _stale(turn, progress, call, count, f"`{call.label}` gave the same result {times(count)}.")
    else:
        _gain(turn, progress)


def _reread(progress: Progress, call: Derived, lines: tuple[int, int]) -> bool:
    """Note the lines that a read showed, and say whether the agent had seen them all."""
    if len(call.paths) != 1:
        return False
    # Filed under the bare name, so that an edit finds it however it spells the path; the ranges hold the whole path.
    path = call.paths[0]
    key = short_key(path.rpartition("/")[2])
    whole, (first, last) = (short_key(path), 0), lines
    ranges = progress.pages.get(key, [whole])
    ranges = ranges[1:] if ranges[0] == whole else []
    known = any(start <= first and last <= end for start, end in ranges)
    apart = []
    for start, end in ranges:
        if start <= last + 1 and first <= end + 1:
            first, last = min(first, start), max(last, end)
        else:
            apart.append((start, end))
    remember(progress.pages, key, [whole, *apart[1 - _RANGES :], (first, last)], _PAGED_FILES)
    return known


def _gain(turn: Turn, progress: Progress) -> None:
    progress.gains += 1
    progress.stale = progress.stale_reads = 0
    if progress.episode and not any(_still_stuck(turn, progress, streak) for streak in progress.failures.values()):
        progress.episode = None


def _still_stuck(turn: Turn, progress: Progress, streak: Streak) -> bool:
    """Whether a failure that earned a nudge is still being worked on. Reads in between do not end its episode."""
    policy = turn.rules.waste
    if progress.gains - streak.gains > policy.forgive_after:
        return False
    unchanged = progress.edits == streak.edits
    return streak.attempts >= policy.same_check_failure.nudge or (
        unchanged and streak.repeats >= policy.same_failure.nudge
    )


def _stale(turn: Turn, progress: Progress, call: Derived, count: int, what: str) -> None:
    policy = turn.rules.waste
    if not progress.stale:
        progress.stale_since = turn.reference
    progress.stale += 1
    progress.stale_reads += call.kind in ("read", "search")
    detail = f"The last {progress.stale} calls, up to step {turn.state.step}, brought nothing new."
    finding = Finding("repeating_without_progress", what=what, detail=detail, evidence=(progress.stale_since,))
    # One call may repeat among others that move on; only the repeats since the last gain count.
    repeats = min(count, progress.stale + 1)
    if repeats >= policy.same_result.nudge:
        _escalate(turn, progress, finding, repeats, policy.same_result)
    elif progress.stale_reads >= policy.stale_reads:
        finding.signal = "context_without_gain"
        finding.what = f"{progress.stale_reads} reads and searches showed only what was seen, last `{call.label}`."
        episodes.warn(turn, progress, finding)


def _forget_overcome(progress: Progress, call: Derived, is_check: bool) -> None:
    keys = (short_key(call.call or ""), short_key(call.check or "") if is_check else None)
    for signature, streak in list(progress.failures.items()):
        if streak.call == keys[0] or streak.check == keys[1]:
            del progress.failures[signature]


def _judge_failure(turn: Turn, progress: Progress, call: Derived, is_check: bool) -> None:
    policy = turn.rules.waste
    if call.signature is None or call.result is None:
        _gain(turn, progress)
        return
    key = short_key(call.signature)
    check = short_key(call.check or call.call or "") if is_check else 0
    streak = progress.failures.get(key)
    edited = streak is not None and streak.edits != progress.edits
    fewer = streak is not None and (call.failing or 0) < (streak.failing or 0)
    if streak is None or fewer or (edited and not is_check) or progress.gains - streak.gains > policy.forgive_after:
        if check:  # it fails in a new way, so its old ways are behind it
            progress.failures = {
                k: old for k, old in progress.failures.items() if old.check != check or old.attempts == 1
            }
        streak = Streak(short_key(call.call or ""), check, turn.reference, progress.edits, progress.gains, call.failing)
        remember(progress.failures, key, streak, _FAILURES)
        _gain(turn, progress)
        return
    streak.attempts += edited
    streak.repeats = 1 if edited else streak.repeats + 1
    streak.call, streak.check = short_key(call.call or ""), check
    streak.edits, streak.gains, streak.failing = progress.edits, progress.gains, call.failing
    remember(progress.failures, key, streak, _FAILURES)
    detail = f"Signature {call.signature}, from event {streak.first} to step {turn.state.step}."
    if edited:
        what = f"`{call.check or call.label}` failed {times(streak.attempts)}, despite edits, with: {call.cause}"
        finding = Finding("repeated_validation_failure", what=what, detail=detail, evidence=(streak.first,))
        _escalate(turn, progress, finding, streak.attempts, policy.same_check_failure)
    else:
        what = f"`{call.label}` met the same error {times(streak.repeats)}: {call.cause}"
        finding = Finding("repeating_without_progress", what=what, detail=detail, evidence=(streak.first,))
        _escalate(turn, progress, finding, streak.repeats, policy.same_failure)


def _escalate(turn: Turn, progress: Progress, finding: Finding, count: int, patience: Patience) -> None:
    if count >= patience.halt and progress.episode and progress.episode.warned:
        episodes.halt(turn, progress, finding)
    elif count >= patience.nudge:
        finding.warning = True
        episodes.warn(turn, progress, finding)

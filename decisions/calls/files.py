"""What the programs that read and write files do to them."""

import re
from typing import Final

from decisions.calls import programs
from decisions.calls.intent import Change, Intent
from decisions.calls.paths import UNKNOWN, basename
from decisions.calls.syntax import Command
from decisions.calls.words import has_option, operands, table, values
from decisions.digests import digest

_REMOVERS: Final = table("rm rmdir unlink shred")
_COPIERS: Final = table("cp mv ln install rsync")
_COPY_VALUES: Final = table("-t -m -o -g -e --target-directory --exclude --include")
_MAKERS: Final = {"touch": table("-d -t -r"), "mkdir": table("-m"), "truncate": table("-s -r")}
_MODE_SETTERS: Final = table("chmod chown chgrp")
WRITERS: Final = _REMOVERS | _COPIERS | _MODE_SETTERS | _MAKERS.keys() | {"dd"}

_SUBSTITUTION = re.compile(r"([\d,]*+)s([/|#@])((?:\\.|(?!\2).)*+)\2((?:\\.|(?!\2).)*+)\2g?")
_SED_RANGE = re.compile(r"(\d{1,9})(?:,(\+?)(\d{1,9}|\$))?p(?:; ?\d*q)?")
_COUNT = re.compile(r"(?:-n ?|--lines[= ]|-)(\+?)(\d{1,9})")
_REMOTE = re.compile(r"[\w.@-]{2,}:")


def note_writer(intent: Intent, name: str, arguments: list[str], cwd: str) -> None:
    """Note what one of the `WRITERS` does."""
    if name in _COPIERS:
        _note_copy(intent, name, arguments, cwd)
        return
    if name == "dd":
        intent.touch(cwd, [word[3:] for word in arguments if word.startswith("if=")], intent.opens)
        intent.touch(cwd, [word[3:] for word in arguments if word.startswith("of=")], intent.writes)
        intent.change(Change())
        return
    names = operands(arguments, _MAKERS.get(name, ()))
    if name in _MODE_SETTERS and not any(word in ("-x", "-w", "-r") for word in arguments):
        names = names[1:]
    written = intent.touch(cwd, names, intent.writes)
    if name in _REMOVERS:
        intent.deletes += written
    known = written and len(written) == len(names)
    intent.change(Change(digest(name, cwd, *arguments) if known else None))


def _note_copy(intent: Intent, name: str, arguments: list[str], cwd: str) -> None:
    names = operands(arguments, _COPY_VALUES) + values(arguments, "-t", "--target-directory")[:1]
    if len(names) < 2:
        return
    *sources, target = names
    intent.touch(cwd, sources, *{"mv": [intent.writes], "ln": []}.get(name, [intent.opens]))
    if _REMOTE.match(target):
        intent.does("network")
        return
    into_folder = len(sources) > 1 or target.endswith("/") or target in (".", "..", "~")
    intent.touch(cwd, [f"{target}/{basename(each)}" for each in sources] if into_folder else [target], intent.writes)
    # What a copy changes depends on what its source holds by then.
    intent.change(Change())


def filter_operands(name: str, arguments: list[str]) -> tuple[list[str], list[str]]:
    """The patterns or programs of one of the `FILTERS`, and its files."""
    names = [word for word in operands(arguments, programs.FILTERS[name]) if word]
    given = values(arguments, "-e", "-f", "--regexp", "--expression", "--file") if name != "jq" else []
    if "" in arguments and name != "sed" and not given:
        return [""], names
    return (given, names) if given or "--files" in arguments else (names[:1], names[1:])


def edits_in_place(name: str, arguments: list[str]) -> bool:
    if name == "perl":
        return any(re.match(r"-[0-9pnlw]*i", word) for word in arguments)
    return name in ("sed", "yq") and has_option(arguments, "i", "--in-place", "--inplace")


def note_in_place(intent: Intent, name: str, arguments: list[str], cwd: str) -> None:
    """Note an edit by `sed -i` or its like."""
    scripts, names = filter_operands("sed" if name == "perl" else name, arguments)
    place = "\n".join(intent.touch(cwd, names, intent.writes))
    script = "\n".join(scripts)
    if not place or UNKNOWN in script or "-f" in arguments:
        intent.change(Change())
    elif swap := _SUBSTITUTION.fullmatch(script):
        intent.change(Change.swap(place + swap[1], swap[3].replace("\\", ""), swap[4].replace("\\", "")))
    else:
        intent.change(Change(digest(place, script)))


def note_find(intent: Intent, arguments: list[str], cwd: str) -> None:
    """Note where `find` looks, and what it deletes there."""
    arguments = arguments[1:] if arguments[:1] in (["-L"], ["-H"], ["-P"]) else arguments
    end = next((at for at, word in enumerate(arguments) if word.startswith(("-", "(", "!"))), len(arguments))
    roots = arguments[:end] or ["."]
    intent.touch(cwd, roots)
    action = "".join(values(arguments, "-exec", "-execdir")[:1])
    if "-delete" in arguments or action in _REMOVERS:
        pattern = next(iter(values(arguments, "-name", "-iname")), "*")[:255]
        intent.touch(cwd, [f"{root}/{pattern}" for root in roots], intent.writes, intent.deletes)
        intent.change(Change())
    elif edits_in_place(action, [word for word in arguments if not word.startswith("-in")]) and "-i" in arguments:
        intent.change(Change())


def lines_shown(pipeline: list[tuple[str, Command]]) -> tuple[int, int | None] | None:
    """The lines of one file that come out of a pipeline of `cat`, `nl`, `head`, `tail` and `sed -n`."""
    first, last = 1, None
    for at, (name, command) in enumerate(pipeline):
        window = _window(name, command.words[1:])
        if window is None or command.piped != bool(at):
            return None
        if window[1] is not None:
            end = first + window[1] - 1
            last = end if last is None else min(last, end)
        first += window[0] - 1
    return first, last


def _window(name: str, arguments: list[str]) -> tuple[int, int | None] | None:
    """The lines of its input that a program lets through."""
    if name in ("cat", "nl", "less", "more", "bat"):
        return 1, None
    if name == "sed" and "-n" in arguments:
        if not (asked := _SED_RANGE.fullmatch(";".join(filter_operands(name, arguments)[0]))):
            return None
        first = int(asked[1])
        return max(first, 1), None if asked[3] == "$" else int(asked[3] or first) + (first if asked[2] else 0)
    if name not in ("head", "tail") or has_option(arguments, "c", "--bytes"):
        return None
    count = next(
        filter(None, (_COUNT.fullmatch(" ".join(arguments[at : at + n])) for at in (0, 1) for n in (2, 1))), None
    )
    if name == "tail":
        return (max(int(count[2]), 1), None) if count and count[1] else None
    if count is None:
        return 1, 10
    return None if "-n" in arguments and not count[0].startswith("-n") else (1, int(count[2]))

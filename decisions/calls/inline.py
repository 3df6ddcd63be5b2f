"""Finds the files that a piece of Python or JavaScript opens and writes, without running it."""

import re

from msgspec import Struct

_NAME = r"""(?:[rbf]?"[^"\n]{1,500}+"|[rbf]?'[^'\n]{1,500}+'|[\w.]{1,100}+)"""
_PATH_CALL = r"(?:pathlib\.)?Path\("
# Strings and comments are matched too, so that code which is only quoted is passed over.
_TOKEN = re.compile(
    rf"""
      (?<![\w.])(?:
          (?P<variable>\w{{1,100}}+)[ ]*+=[ ]*+(?:{_PATH_CALL})?(?P<value>{_NAME})\)?[ ]*+(?=[;\n\#]|\Z)
        | (?:io\.|codecs\.)?open\(\s*+(?:(?P<opened>{_NAME})|[^,\n]{{1,200}}+)\s*+,\s*+(?:mode=)?["'](?:[wax]|rb?\+)
        | open\(\s*+(?P<source>{_NAME})\s*+[,)]
        | (?:{_PATH_CALL})(?P<path>{_NAME})\)\.write_(?:text|bytes)\(
        | (?P<named>\w{{1,100}}+)\.write_(?:text|bytes)\(
      )
    | (?:write|append)FileSync\(\s*+(?P<node>{_NAME})
    | (?P<unnamed>\.write_(?:text|bytes)\()
    | (?P<text>\"\"\"(?:[^"\\]++|\\.|"(?!""))*+(?:\"\"\")?|'''(?:[^'\\]++|\\.|'(?!''))*+(?:''')?
        | "(?:[^"\\\n]++|\\.)*+"?|'(?:[^'\\\n]++|\\.)*+'?|\#[^\n]*+)
    """,
    re.VERBOSE | re.DOTALL,
)
_HINTS = ("open(", ".write_", "FileSync(")
_READS = re.compile(r"\.read(?:lines|_text|FileSync)?\(")


class Access(Struct):
    """What a piece of code does to the files whose names it spells out."""

    opens: list[str]
    writes: list[str]
    rewrites: bool
    """Whether it reads text and writes text back, as a script that makes an edit does."""


def find_access(code: str) -> Access:
    """The files that the code reads and writes."""
    if not (code and any(hint in code for hint in _HINTS)):
        return Access([], [], False)
    variables: dict[str, str] = {}
    sources, targets = [], []
    for token in _TOKEN.finditer(code):
        if token["variable"]:
            variables[token["variable"]] = variables.get(token["value"], token["value"])
        elif source := token["source"]:
            sources.append(variables.get(source, source))
        elif not token["text"]:
            target = token["opened"] or token["path"] or token["named"] or token["node"] or ""
            targets.append(variables.get(target, target))
    return Access(_spelled(sources), _spelled(targets), bool(targets and _READS.search(code)))


def _spelled(names: list[str]) -> list[str]:
    return [name.lstrip("rbf")[1:-1] for name in names if name.endswith(("'", '"')) and "{" not in name]

"""Finds the files that a piece of Python or JavaScript writes, without running it."""

import re
from typing import NamedTuple

_NAME = r"""(?:[rbf]?"[^"\n]{1,500}+"|[rbf]?'[^'\n]{1,500}+'|[\w.]{1,100}+)"""
_PATH_CALL = r"(?:pathlib\.)?Path\("
# Strings and comments are matched too, so that code which is only quoted is passed over.
_TOKEN = re.compile(
    rf"""
      (?<![\w.])(?:
          (?P<variable>\w{{1,100}}+)[ ]*+=[ ]*+(?:{_PATH_CALL})?(?P<value>{_NAME})\)?[ ]*+(?=[;\n\#]|\Z)
        | (?:io\.|codecs\.)?open\(\s*+(?:(?P<opened>{_NAME})|[^,\n]{{1,200}}+)\s*+,\s*+(?:mode=)?["'](?:[wax]|rb?\+)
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
_READS = re.compile(r"\.read(?:lines|_text|FileSync)?\(")


class Writes(NamedTuple):
    """What a piece of code does to files."""

    paths: list[str]
    """Those whose names are spelled out."""
    rewrites: bool
    """Whether it reads text and writes text back, as a script that makes an edit does."""


def find_writes(code: str) -> Writes | None:
    """The files that the code writes, or None if it writes none."""
    if "write" not in code and "dump" not in code:
        return None
    variables: dict[str, str] = {}
    targets = []
    for token in _TOKEN.finditer(code):
        if token["variable"]:
            variables[token["variable"]] = variables.get(token["value"], token["value"])
        elif not token["text"]:
            target = token["opened"] or token["path"] or token["named"] or token["node"] or ""
            targets.append(variables.get(target, target))
    if not targets:
        return None
    spelled = [target.lstrip("rbf")[1:-1] for target in targets if target.endswith(("'", '"')) and "{" not in target]
    return Writes(spelled, _READS.search(code) is not None)

"""Takes here-documents out of a command before it is parsed.

The bash grammar misreads a pipe after `<<EOF 2>&1` and is quadratic in a body's variables. So each body is set
aside, and its operator becomes a redirection from a made-up file, which also survives being quoted for `bash -c`.
"""

import re
from itertools import count
from typing import Final

DOCUMENT: Final = "/dev/fd/here-"

_OPERATOR = re.compile(r"""(?<!<)<<-?[ \t]*+(\\?['"]|\\?)([\w.-]++)(?:\\?['"])?""")
_STRAY = re.compile(r"(?<!<)(?:<<|<{4,}+)(?!<)")


def set_aside(command: str, bodies: dict[str, str]) -> str:
    """Give the command without here-documents, and add their bodies under the names that stand for them."""
    if "<<" not in command:
        return command
    lines = command.split("\n")
    last_at = dict(zip(map(str.strip, lines), count()))
    kept: list[str] = []
    position = 0

    def take_body(operator: re.Match[str]) -> str:
        nonlocal position
        start, delimiter = position, operator[2]
        if last_at.get(delimiter, -1) >= start:
            while lines[position].strip() != delimiter:
                position += 1
        elif start < len(lines) and _runs_to_the_end(operator):
            position = len(lines)
        else:
            return operator[0]
        name = f"{DOCUMENT}{len(bodies)}"
        bodies[name] = "\n".join(lines[start:position])
        position += 1
        return f"< {name}"

    while position < len(lines):
        position += 1
        kept.append(_OPERATOR.sub(take_body, lines[position - 1]))
    return _STRAY.sub("<", "\n".join(kept))


def _runs_to_the_end(operator: re.Match[str]) -> bool:
    """Whether a `<<` without a closing line opens a document, as opposed to a shift or quoted text."""
    before = operator.string[max(0, operator.start() - 500) : operator.start()]
    return operator[2].isupper() and "((" not in before and not (before.count("'") % 2 or before.count('"') % 2)

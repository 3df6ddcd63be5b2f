"""Paths as calls spell them."""

import re
from posixpath import normpath
from typing import Final

UNKNOWN: Final = "\ue000"
"""Marks the part of a shell word that only the running shell could fill in."""
MAX_PATH_LENGTH: Final = 4096

_STREAM = re.compile(r"/dev/(?:null|zero|tty|u?random|std(?:in|out|err)|(?:fd|tcp|udp)/.*)|-|NUL")
_DRIVE = re.compile(r"[A-Za-z]:[/\\]")
_TEMPORARY = re.compile(r"(?:/private)?(?:/var)?/tmp(?:/|$)|(?:/private)?/var/folders/")


def resolve(cwd: str, name: str) -> str | None:
    """The file that a name stands for in a folder, or None if it is unknown or no file."""
    if not name or "\n" in name or _STREAM.fullmatch(name):
        return None
    if _DRIVE.match(name):
        name = name.replace("\\", "/")
    elif cwd and name[0] not in "/~":
        name = f"{cwd.rstrip('/')}/{name}"
    if UNKNOWN in name:
        return None
    # `~/..` leaves the home folder, so the two must not cancel out.
    path = f"~/{normpath(name[2:].lstrip('/'))}".removesuffix("/.") if name.startswith("~/") else normpath(name)
    if path.startswith("//"):
        path = path[1:]
    return path if len(path) <= MAX_PATH_LENGTH else None


def enter(cwd: str, name: str) -> str:
    """The working folder after `cd name`."""
    return resolve(cwd, name) or UNKNOWN


def basename(path: str) -> str:
    return path.rpartition("/")[2]


def is_temporary(path: str) -> bool:
    return _TEMPORARY.match(path) is not None


def looks_like_file(word: str) -> bool:
    """Whether a word looks more like a file's name than like a branch, tag or sub-command."""
    return word == "." or ("." in word and word.rpartition(".")[2].isalpha())

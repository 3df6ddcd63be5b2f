"""Real git repositories with a given history, written by `git fast-import`."""

import os
import subprocess

ISOLATED = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


def git(folder, *arguments, stdin=None):
    command = ["git", "-C", folder, *arguments]
    return subprocess.run(command, input=stdin, capture_output=True, check=True, env=os.environ | ISOLATED).stdout


def commit(subject, *edits, author="a", branch="main", parents=(), write=None, move=None, delete=()):
    """`edits` are paths that get a new line. `parents` are numbers of earlier commits, from 1."""
    return subject, edits, author, branch, parents, write or {}, move or {}, delete


def repository(folder, *commits):
    git(folder.parent, "init", "-q", "-b", "main", folder)
    stream, contents = [], {}
    for number, (subject, edits, author, branch, parents, write, move, delete) in enumerate(commits, 1):
        stream += [f"commit refs/heads/{branch}\nmark :{number}\n".encode()]
        stream += [f"committer {author} <{author}@example.com> {1_700_000_000 + number} +0000\n".encode()]
        stream += [_data(subject.encode())]
        stream += [f"{word} :{parent}\n".encode() for word, parent in zip(("from", "merge"), parents, strict=False)]
        for old, new in move.items():
            contents[new] = contents[old]
            stream += [b"R %s %s\n" % (_quoted(old), _quoted(new))]
        stream += [b"D %s\n" % _quoted(path) for path in delete]
        for path in edits:
            contents[path] = contents.get(path, os.fsencode(f"{path}\n" * 20)) + b"%d\n" % number
        contents |= write
        stream += [b"M 644 inline %s\n%s" % (_quoted(path), _data(contents[path])) for path in (*edits, *write)]
    git(folder, "fast-import", "--quiet", stdin=b"".join(stream))
    return folder


def _data(content):
    return b"data %d\n%s\n" % (len(content), content)


def _quoted(path):
    return b'"%s"' % b"".join(b"\\%03o" % byte for byte in os.fsencode(path))

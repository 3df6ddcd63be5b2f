"""A folder whose disk can be made full."""

import os
import resource
import shutil
import subprocess
from contextlib import contextmanager, suppress

_FILE_BYTES = 32 * 1024  # room for the process's log, and for no file of the store


@contextmanager
def small_disk(folder):
    """Mount a tmpfs where that is allowed. What it holds at the end is kept in the folder."""
    folder.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=384m", "checkrein-campaign", folder]
    if not shutil.which("mount") or subprocess.run(mount, capture_output=True).returncode:
        yield FileSizeLimit()
        return
    try:
        yield Tmpfs(folder)
    finally:
        try:
            kept = shutil.copytree(folder, folder.with_suffix(".kept"))
        finally:
            subprocess.run(["umount", "--lazy", folder], check=True)
        kept.replace(folder)


class Tmpfs:
    name = "a full tmpfs"

    def __init__(self, folder):
        self._ballast = folder / "ballast"

    @contextmanager
    def full(self, process):
        """Give a function to call again and again, which takes the room that has come free."""
        with self._ballast.open("wb") as ballast:

            def fill():
                if free := shutil.disk_usage(self._ballast).free:
                    with suppress(OSError):  # the store took some of it first
                        os.posix_fallocate(ballast.fileno(), self._ballast.stat().st_size, free)

            try:
                yield fill
            finally:
                self._ballast.unlink()


class FileSizeLimit:
    name = "RLIMIT_FSIZE"

    @contextmanager
    def full(self, process):
        """The limit ends with the process."""
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (_FILE_BYTES, _FILE_BYTES))
        yield lambda: None

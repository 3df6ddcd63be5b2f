"""Writing a file that a starting service may be reading."""

import os
from pathlib import Path


def replace_file(path: Path, content: bytes) -> None:
    """Replace it in one step. A symbolic link stays one, and a failure leaves the old file and nothing else."""
    target = path.resolve()
    draft = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        draft.write_bytes(content)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)

"""Reading a user's policy file."""

import tomllib
from pathlib import Path

from analytics.store.folder import DATABASE, SEGMENTS, SNAPSHOT
from decisions.errors import CheckreinError
from decisions.policy import Policy, parse_policy
from decisions.policy.presets import PRESETS


def load_policy(path: Path | None) -> Policy:
    """Give the default policy with this file's changes. A preset's name stands for a file that names only it."""
    if path is None:
        return Policy()
    if str(path).lower() in PRESETS and not path.is_file():
        return parse_policy({"preset": str(path)})
    try:
        return parse_policy(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        hint = "" if path.suffix or path.exists() else f"; the presets are {', '.join(PRESETS)}"
        raise CheckreinError(f"cannot read the policy {path}: {error.strerror}{hint}") from error
    except UnicodeDecodeError as error:
        raise CheckreinError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise CheckreinError(f"{path} is not valid TOML: {error}") from error
    except CheckreinError as error:
        raise CheckreinError(f"{path}: {error}") from error


def load_guarded_policy(path: Path | None, folder: Path | None) -> Policy:
    """Load the policy of a live service, under which a write to that file or to this store is a guarded call."""
    policy = load_policy(path)
    own = [path] if path and path.is_file() else []
    own += [folder / name for name in (DATABASE, f"{DATABASE}-wal", SNAPSHOT, SEGMENTS)] if folder else []
    absolute = [spelling for file in own for spelling in (file.absolute(), file.resolve())]
    home = Path.home()
    from_home = ["~" / file.relative_to(home) for file in absolute if file.is_relative_to(home)]
    spellings = tuple(dict.fromkeys(file.as_posix() for file in absolute + from_home))
    return policy.model_copy(update={"calls": policy.calls.guarding(spellings)})

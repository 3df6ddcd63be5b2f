"""Reading a user's policy file."""

import tomllib
from pathlib import Path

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

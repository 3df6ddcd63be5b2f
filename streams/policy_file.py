"""Reading a user's policy file."""

import tomllib
from pathlib import Path

from decisions.errors import CheckreinError
from decisions.policy import Policy, parse_policy


def load_policy(path: Path | None) -> Policy:
    """Give the default policy with this file's changes, if there is a file."""
    if path is None:
        return Policy()
    try:
        return parse_policy(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise CheckreinError(f"cannot read the policy {path}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        raise CheckreinError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        raise CheckreinError(f"{path} is not valid TOML: {error}") from error
    except CheckreinError as error:
        raise CheckreinError(f"{path}: {error}") from error

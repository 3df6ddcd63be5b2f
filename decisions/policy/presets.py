"""Ready-made choices between stopping waste early and never stopping a healthy run."""

from typing import Any, Final

PRESETS: Final[dict[str, dict[str, Any]]] = {
    "default": {},
    "cautious": {
        "waste": {
            "same_failure": {"nudge": 3, "halt": 8},
            "refused_edit": {"nudge": 3, "halt": 6},
            "same_check_failure": {"nudge": 4, "halt": 7},
            "same_result": {"nudge": 4, "halt": 8},
        }
    },
    "strict": {
        "waste": {
            "same_failure": {"nudge": 2, "halt": 3, "forgive_after": 20},
            "same_check_failure": {"forgive_after": 50},
            "same_result": {"nudge": 3, "halt": 4},
        }
    },
}

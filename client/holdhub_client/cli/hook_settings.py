"""The part of Claude Code's settings that installs the hook."""

import json
import shlex
from collections.abc import Sequence

# The tools that run a command or change a file. Claude Code compares each of these names whole.
_MATCHER = "Bash|PowerShell|Monitor|Edit|MultiEdit|Write|NotebookEdit"


def settings(roles: Sequence[str], timeout: int, editable: bool) -> str:
    words = ["hold", "hook", "--timeout", str(timeout), *(f"--role={role}" for role in roles)]
    hook = {
        "type": "command",
        # Status 2 blocks the call even in a Claude Code that does not know `onFailure`.
        "command": f"{shlex.join(words + ['--editable'] * editable)} || exit 2",
        "timeout": timeout,
        "onFailure": "block",
    }
    return json.dumps({"hooks": {"PreToolUse": [{"matcher": _MATCHER, "hooks": [hook]}]}}, indent=2)

"""The secrets that let a team into the web app."""

from contextlib import suppress
from typing import Literal

from sluicegate.core.errors import UsageError
from sluicegate.workspace.folder import Workspace
from sluicegate.workspace.secrets import read_secret

Role = Literal["editor", "viewer"]

SHORTEST_TOKEN = 20
ROLES: dict[str, Role] = {"ui_token": "editor", "ui_viewer_token": "viewer"}
"""By the name of the secret."""


def check_token(name: str, value: str, workspace: Workspace) -> None:
    """Raise if `name` is that of a token, and `value` cannot be one."""
    if (name := name.lower()) not in ROLES:
        return
    if not _is_sound(token := value.strip()):
        raise UsageError(
            f"the secret '{name}' must be at least {SHORTEST_TOKEN} ASCII characters. "
            "Make one with: openssl rand -hex 24"
        )
    if any(other != name and same == token for other, same in _values(workspace).items()):
        raise UsageError("the secrets 'ui_token' and 'ui_viewer_token' must differ.")


def lasting_tokens(workspace: Workspace) -> dict[str, Role]:
    """Return the tokens as they are now. One that is unsound or unreadable lets nobody in."""
    return {token: ROLES[name] for name, token in _values(workspace).items() if _is_sound(token)}


def _values(workspace: Workspace) -> dict[str, str]:
    values = {}
    for name in ROLES:
        with suppress(UsageError):
            values[name] = read_secret(name, workspace.root, workspace.environ).strip()
    return values


def _is_sound(token: str) -> bool:
    return len(token) >= SHORTEST_TOKEN and token.isascii() and token.isprintable()

"""The designer's key, with which a page can hold a file's text and yet not read its passwords."""

import base64
import secrets
import zlib
from typing import TypeVar

import msgspec
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV
from filelock import FileLock

from sluicegate.core.atomic_files import write_atomically
from sluicegate.server.refusals import Conflict
from sluicegate.workspace.folder import Workspace

T = TypeVar("T")


def designer_key(workspace: Workspace) -> bytes:
    """Return the key, made on first use. It is kept, so that drafts outlive the server."""
    path = workspace.state_dir / "designer.key"
    if not path.exists():
        with FileLock(path.with_suffix(".lock")):
            if not path.exists():
                write_atomically(path, secrets.token_bytes(64), mode=0o600)
    return path.read_bytes()


def sealed(record: object, workspace: Workspace) -> str:
    packed = zlib.compress(msgspec.json.encode(record))
    return base64.b64encode(AESSIV(designer_key(workspace)).encrypt(packed, None)).decode()


def unsealed(token: str, kind: type[T], workspace: Workspace) -> T:
    try:
        packed = AESSIV(designer_key(workspace)).decrypt(base64.b64decode(token), None)
    except (InvalidTag, ValueError):
        raise Conflict(
            "this draft is from another workspace, or .sluice has been deleted since. "
            "Discard it, and reload the page."
        ) from None
    return msgspec.json.decode(zlib.decompress(packed), type=kind)

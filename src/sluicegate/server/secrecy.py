"""Lists the workspace's secrets, so that pages can mask them."""

from contextlib import suppress

from sluicegate.core.errors import UsageError
from sluicegate.pipelines.spec.definition import pipeline_files
from sluicegate.workspace.folder import Workspace
from sluicegate.workspace.secrets import SecretStore, names_in_environment, read_secret


def secret_names(workspace: Workspace) -> list[str]:
    stored = SecretStore(workspace.root, workspace.environ).names()
    return sorted({*stored, *names_in_environment(workspace.environ)})


def mask_all_secrets(workspace: Workspace) -> None:
    """Read every secret, since only those that have been read are masked."""
    for name in secret_names(workspace):
        with suppress(UsageError):  # Without its key, nothing else can have read it either.
            workspace.mask.hide(read_secret(name, workspace.root, workspace.environ))
    workspace.mask.spare(pipeline_files(workspace))

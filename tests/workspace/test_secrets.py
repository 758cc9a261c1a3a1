import os
from pathlib import Path
from types import SimpleNamespace

import pytest

from sluicegate.core.errors import UsageError

VALUE = "tök-8f31\nc9d2"


@pytest.fixture
def key_file(duck_shop):
    assert VALUE not in duck_shop.sluice("secret set token", input=VALUE + "\n")
    return Path(os.environ["HOME"], ".config/sluice/key")


def test_a_stored_secret_is_read_back_and_masked(duck_shop, key_file):
    workspace = duck_shop.workspace()
    assert workspace.secret("TOKEN") == VALUE
    assert workspace.mask(f"({VALUE})") == "(*****)"


def test_the_workspace_holds_neither_the_value_nor_the_key(duck_shop, key_file):
    everything = b"".join(p.read_bytes() for p in duck_shop.root.rglob("*") if p.is_file())
    assert b"8f31\\n" not in everything
    assert b"8f31\n" not in everything
    assert key_file.read_bytes().strip() not in everything
    assert key_file.stat().st_mode & 0o077 == 0
    assert not (duck_shop.root / ".sluice").exists()


def test_the_environment_wins(duck_shop, key_file):
    assert duck_shop.workspace(SLUICE_SECRET_TOKEN="other").secret("token") == "other"


def test_list_and_remove(duck_shop, key_file):
    listing = duck_shop.sluice("secret list", env={"SLUICE_SECRET_PIN": "9911"}).split()
    assert listing[2:] == ["pin", "environment", "token", "sluice.secrets.json"]
    assert "Did you mean 'token'" in duck_shop.sluice("secret remove tokn", exit=2)
    duck_shop.sluice("secret remove token")
    with pytest.raises(UsageError, match="sluice secret set token"):
        duck_shop.workspace().secret("token")


def test_another_machine_needs_the_key(duck_shop, key_file):
    key = key_file.read_text()
    key_file.unlink()
    assert duck_shop.workspace(SLUICE_KEY=key).secret("token") == VALUE
    assert "needs its key" in duck_shop.sluice("secret set other", input="x", exit=2)
    with pytest.raises(UsageError, match="does not open 'token'"):
        duck_shop.workspace(SLUICE_KEY="A" * 43 + "=").secret("token")


def test_a_terminal_asks_before_it_replaces_a_secret(duck_shop, key_file, monkeypatch):
    at_a_terminal = SimpleNamespace(stdin=SimpleNamespace(isatty=lambda: True))
    monkeypatch.setattr("sluicegate.cli.commands.secret.sys", at_a_terminal)
    assert "Replace it?" in duck_shop.sluice("secret set TOKEN", input="n\n", exit=1)
    assert duck_shop.workspace().secret("token") == VALUE
    duck_shop.sluice("secret set token", input="y\nanother-value\n")
    assert duck_shop.workspace().secret("token") == "another-value"
    assert "Replace" not in duck_shop.sluice("secret set other", input="x\n")


def test_bad_input_is_refused(duck_shop):
    assert "is empty" in duck_shop.sluice("secret set token", input="\n", exit=2)
    assert "only letters" in duck_shop.sluice("secret set a-b", input="x", exit=2)
    at_home = {"HOME": str(duck_shop.root)}
    assert "in the workspace" in duck_shop.sluice("secret set a", input="x", env=at_home, exit=2)
    duck_shop.write({"sluice.secrets.json": "<<<<<<< HEAD"})
    assert "sluice.secrets.json: cannot be read" in duck_shop.sluice("secret list", exit=2)

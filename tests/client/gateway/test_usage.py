"""Mistakes in the command line are named before anything starts."""

import os
import time

import pytest
from click.testing import CliRunner

from holdhub_client.cli import main
from holdhub_client.gateway.keys import Keys

URL = "--url http://127.0.0.1:1/mcp"


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        ("-- sh", 2, "--name"),
        ("--name a.b -- sh", 2, "letters, digits"),
        ("--name a", 2, "either"),
        (f"--name a {URL} -- sh", 2, "either"),
        ("--name a --url example.com", 2, "like https://"),
        ("--name a --url http://host:port", 2, "--url"),
        ("--name a --header A:b -- sh", 2, "--header is for --url"),
        (f"--name a {URL} --header secret-token", 2, "'Name: value'"),
        (f"--name a {URL} --header A:${{UNSET}}", 2, "UNSET is not set"),
        ("--name a --listen 0 -- sh", 2, "--listen needs --workspace"),
        ("--name a --listen 0 --workspace ' ' -- sh", 2, "--listen needs --workspace"),
        ("--name a --workspace w -- sh", 2, "--workspace is for --listen"),
        ("--name a --listen host --workspace w -- sh", 2, "HOST:PORT"),
        ("--name a --wait 0 -- sh", 2, "at least one second"),
        ("--name a -- 'npx server'", 127, "no shell"),
        ("--name a --state /dev/null/state -- sh", 207, "--state"),
    ],
)
def test_a_mistake_is_named(flags, status, words):
    result = CliRunner().invoke(main, f"gateway {flags}")

    assert (result.exit_code, result.stdout) == (status, "")
    assert words in result.stderr
    assert "secret-token" not in result.stderr


def test_a_key_that_nobody_came_back_for_is_deleted_and_other_files_are_not(tmp_path):
    old, recent = (Keys(tmp_path, 3600).take(digest) for digest in ("old", "recent"))
    old.keep()
    recent.keep()
    (tmp_path / "tls.server.key").touch()
    for name in old.name, "tls.server.key":
        os.utime(tmp_path / name, (0, time.time() - 3601))

    Keys(tmp_path, 3600)

    assert set(os.listdir(tmp_path)) == {recent.name, "tls.server.key"}

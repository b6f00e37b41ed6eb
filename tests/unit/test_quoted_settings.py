"""Settings as an env file gives them: with their quotes, and with variables not expanded."""

import os
from pathlib import Path

import pytest

from holdhub.app.settings import LogSettings, Settings
from holdhub.db.core.errors import SetupError

NAMES = [field.alias for each in (Settings, LogSettings) for field in each.model_fields.values()]


def load(monkeypatch, **variables):
    monkeypatch.setattr(os, "environ", {"HUB_DATABASE_URL": "postgresql://localhost/hub"} | variables)
    LogSettings()
    return Settings()


@pytest.mark.parametrize("name", [*NAMES, "FORWARDED_ALLOW_IPS"])
def test_a_setting_in_quotes_is_refused_by_name(monkeypatch, name):
    for value in ('"/a/secret/of/some/length"', " 'secret' ", '""', "\u201csecret\u201d"):
        with pytest.raises(SetupError, match=f"^{name} is in quotes") as caught:
            load(monkeypatch, **{name: value})
        assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    "value", ['"/srv/hub', '"/srv"/hub', "$HOME/hub", "postgresql://hub:pw@localhost/hub"]
)
def test_a_data_directory_that_is_no_path_is_refused(monkeypatch, value):
    with pytest.raises(SetupError, match=r"^HUB_DATA_DIR starts with"):
        load(monkeypatch, HUB_DATA_DIR=value)
    assert load(monkeypatch, HUB_DATA_DIR=f"./{value}").data_dir == Path(value)


@pytest.mark.parametrize(
    "name", ["HUB_PUBLIC_URL", "HUB_OUTBOUND_ALLOW", "HUB_PUSH_CONTACT", "HUB_LOG_LEVEL"]
)
def test_a_database_url_in_another_setting_is_not_repeated(monkeypatch, name):
    with pytest.raises(SetupError, match=name) as caught:
        load(monkeypatch, **{name: "postgresql://hub:zqx,zqx@localhost/hub"})
    assert "zqx" not in str(caught.value)

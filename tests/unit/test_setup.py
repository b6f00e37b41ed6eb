"""What is pinned, and when set-up repeats."""

import json
import shutil
import subprocess
import tomllib

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from scripts import steps
from scripts.node import node_fits
from scripts.steps import ROOT, refresh


@pytest.fixture
def stamp(tmp_path, monkeypatch):
    monkeypatch.setattr(steps, "TOOLS", tmp_path / "tools")
    return tmp_path / "stamp"


def test_every_dependency_is_pinned_within_its_range():
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    pins = [line.split(";")[0].strip().split("==") for line in lines if not line.startswith("#")]
    pyproject = tomllib.loads((ROOT / "pyproject.toml").read_text())
    project = pyproject["project"]
    extras = project["optional-dependencies"].values()
    for group in (pyproject["build-system"]["requires"], project["dependencies"], *extras):
        for requirement in map(Requirement, group):
            versions = [version for name, version in pins if name == canonicalize_name(requirement.name)]
            assert any(requirement.specifier.filter(versions)), f"No pin fits {requirement}. Run scripts/pin."


def test_the_pins_name_no_download_address():
    assert "://" not in (ROOT / "constraints.txt").read_text()
    packages = json.loads((ROOT / "frontend-example/package-lock.json").read_text())["packages"]
    assert [name for name, package in packages.items() if "resolved" in package] == []


@pytest.mark.parametrize(
    ("version", "fits"),
    [
        ("v18.20.4", False),
        ("v20.18.3", False),
        ("v20.19.0", True),
        ("v21.7.3", False),
        ("v22.11.0", False),
        ("v22.12.0", True),
        ("v24.0.0\n", True),
        ("", False),
    ],
)
def test_only_a_node_that_vite_supports_is_used(version, fits):
    assert node_fits(version) is fits


def test_a_step_repeats_only_when_an_input_changes(tmp_path, stamp):
    source, runs = tmp_path / "source", []
    for text in ("one", "one", "two", "two"):
        source.write_text(text)
        refresh(stamp, [source], lambda: runs.append(source.read_text()))
    assert runs == ["one", "two"]


def test_a_step_that_failed_midway_repeats_even_for_the_earlier_input(tmp_path, stamp):
    source, runs = tmp_path / "source", []
    source.write_text("1")
    refresh(stamp, [source], lambda: runs.append("first"))
    source.write_text("0")
    with pytest.raises(ZeroDivisionError):
        refresh(stamp, [source], lambda: 1 / 0)
    source.write_text("1")
    refresh(stamp, [source], lambda: runs.append("again"))
    assert runs == ["first", "again"]


def test_without_python_the_scripts_say_so(tmp_path):
    shutil.copytree(ROOT / "scripts", tmp_path / "scripts")
    (tmp_path / "dirname").symlink_to(shutil.which("dirname"))
    run = subprocess.run(
        [tmp_path / "scripts/run"], env={"PATH": str(tmp_path)}, capture_output=True, text=True
    )
    assert (run.returncode, run.stdout) == (1, "")
    assert "Python 3.11" in run.stderr

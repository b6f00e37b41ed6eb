"""A wheel is built from the source distribution, and an image from what .dockerignore lets through."""

import tomllib

import pytest

from scripts import frontend
from scripts.steps import ROOT

HATCH = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]
INCLUDED = {
    "sdist": HATCH["build"]["targets"]["sdist"]["only-include"],
    "image": [line[1:] for line in (ROOT / ".dockerignore").read_text().splitlines() if line.startswith("!")],
}


@pytest.mark.parametrize("target", INCLUDED)
def test_it_has_every_file_that_the_inbox_is_built_from(target):
    included = [ROOT / name for name in INCLUDED[target]]
    assert [path for path in frontend.sources() if not any(map(path.is_relative_to, included))] == []

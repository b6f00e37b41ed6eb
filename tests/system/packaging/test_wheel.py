"""What the wheel holds, and that it works once installed."""

import re
import subprocess
import sys
import zipfile

import pytest
from hatchling.builders.wheel import WheelBuilder

from scripts.steps import ROOT


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    [path] = WheelBuilder(str(ROOT)).build(directory=tmp_path_factory.mktemp("dist"), versions=["standard"])
    with zipfile.ZipFile(path) as archive:
        yield archive


def test_the_wheel_owns_one_import_name(wheel):
    assert {name.split("/")[0] for name in wheel.namelist() if ".dist-info/" not in name} == {"holdhub"}


def test_the_wheel_holds_every_module_that_the_checkout_imports(wheel):
    folders = [link for link in (ROOT / "src/holdhub").iterdir() if link.is_symlink()]
    modules = {str(path.relative_to(ROOT / "src")) for folder in folders for path in folder.rglob("*.py")}
    assert {"holdhub/app/cli/main.py", "holdhub/migrations/env.py"} <= modules
    assert modules | {"holdhub/__init__.py", "holdhub/py.typed"} <= set(wheel.namelist())


def test_the_wheel_carries_graphiql_and_its_licences(wheel):
    page = wheel.read("holdhub/app/static/graphiql.html").decode()
    assets = {f"holdhub/app/static{path}" for path in re.findall(r'"\.(/assets/[^"]+)"', page)}
    assert assets
    assert assets <= set(wheel.namelist())
    assert b"## graphiql" in wheel.read("holdhub/app/static/licenses.md")


@pytest.mark.timeout(900)  # It builds and installs both packages, and may download all that they need.
def test_the_installed_hub_and_client_run_the_whole_loop():
    subprocess.run([sys.executable, "-m", "scripts.check_wheel"], cwd=ROOT, check=True)

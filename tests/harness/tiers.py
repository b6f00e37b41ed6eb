"""A pytest plugin that leaves out the slow tiers, unless `--all` or a path asks for them, and says so."""

from pathlib import Path

from tests.harness.api import ROOT

SLOW_TIERS = {
    "browser": ROOT / "tests/browser",
    "proxies": ROOT / "tests/system/proxies",
    "packaging": ROOT / "tests/system/packaging",
    "faults": ROOT / "tests/system/faults",
}


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help=f"also run the slow tiers: {', '.join(SLOW_TIERS)}")


def pytest_ignore_collect(collection_path, config):
    return collection_path.resolve() in map(SLOW_TIERS.get, _left_out_of_run(config)) or None


def pytest_terminal_summary(terminalreporter, config):
    if names := ", ".join(_left_out_of_run(config)):
        terminalreporter.write_line(f"Tiers left out: {names}. Add --all to run them.", yellow=True)


def left_out(paths):
    """The names of the slow tiers that lie below one of these paths, and hold none of them."""
    return [
        name
        for name, folder in SLOW_TIERS.items()
        if any(path in folder.parents for path in paths)
        and not any(path.is_relative_to(folder) for path in paths)
    ]


def _left_out_of_run(config):
    paths = [Path(config.invocation_params.dir, each.partition("::")[0]).resolve() for each in config.args]
    return [] if config.getoption("--all") else left_out(paths)

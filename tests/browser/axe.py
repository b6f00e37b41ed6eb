"""Checking a screen's accessibility."""

from tests.harness import ROOT

SCRIPT = ROOT / "frontend-example/node_modules/axe-core/axe.min.js"


async def assert_accessible(page):
    """In light and dark, axe finds nothing serious and nothing spills sideways."""
    await page.evaluate(SCRIPT.read_text())
    for scheme in ("dark", "light"):
        await page.emulate_media(color_scheme=scheme)
        found = await page.evaluate("axe.run({resultTypes: ['violations']}).then(done => done.violations)")
        serious = [
            (violation["id"], [node["html"] for node in violation["nodes"]])
            for violation in found
            if violation["impact"] in ("serious", "critical")
        ]
        assert not serious, scheme
    spilling = "[...document.querySelectorAll('html, main')].some(box => box.scrollWidth > box.clientWidth)"
    assert not await page.evaluate(spilling)

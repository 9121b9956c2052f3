"""WCAG 2.2 AA, as far as axe-core can tell."""

from axe_playwright_python.base import AXE_SCRIPT

from tests.browser.test_pages import TOO_WIDE

WCAG_22_AA = ["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"]
OF_COLOUR = ["color-contrast", "link-in-text-block"]
OF_LAYOUT = ["target-size", "scrollable-region-focusable", "button-name", "link-name"]
AUDIT = """async (runOnly) => {
  const { violations } = await axe.run({ runOnly, resultTypes: ["violations"], preload: false });
  return violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id} at ${node.target}: ${node.failureSummary}`));
}"""


def faults(page):
    """All rules on a light desktop, then those that the dark theme can change, then those that a phone can."""
    page.evaluate(AXE_SCRIPT)
    found = page.evaluate(AUDIT, WCAG_22_AA)
    page.emulate_media(color_scheme="dark")
    found += [f"dark: {fault}" for fault in page.evaluate(AUDIT, OF_COLOUR)]
    page.set_viewport_size({"width": 390, "height": 800})
    found += [f"phone: {fault}" for fault in page.evaluate(AUDIT, OF_LAYOUT)]
    found += ["phone: too wide"] if page.evaluate(TOO_WIDE) else []
    page.emulate_media(color_scheme="light")
    page.set_viewport_size({"width": 1280, "height": 800})
    return found


def assert_accessible(page):
    """For a state that only a flow reaches."""
    assert faults(page) == []

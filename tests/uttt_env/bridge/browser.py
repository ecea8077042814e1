"""Reading and working the two pages, in a real browser."""

from playwright.sync_api import expect

from tests.uttt_env.bridge.tools import WAIT

expect.set_options(timeout=1000 * WAIT)
PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
PHONE_ON_ITS_SIDE = PHONE | {"viewport": {"width": 740, "height": 360}}

# The least contrast and the least size of an element's text, against the colour behind it.
_READABILITY = """selector => {
  const pen = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const luminance = (colours) => {
    for (pen.fillStyle of colours) pen.fillRect(0, 0, 1, 1);
    const [r, g, b] = [...pen.getImageData(0, 0, 1, 1).data].map((byte) =>
      byte < 11 ? byte / 3294 : ((byte / 255 + 0.055) / 1.055) ** 2.4);
    return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
  };
  const behind = (at) =>
    at ? [...behind(at.parentElement), getComputedStyle(at).backgroundColor] : [];
  const found = [...document.querySelectorAll(selector)].map((each) => {
    const { color, fontSize } = getComputedStyle(each);
    const ratio = luminance([color]) / luminance(behind(each));
    return [Math.max(ratio, 1 / ratio), parseFloat(fontSize)];
  });
  return [0, 1].map((n) => Math.min(...found.map((pair) => pair[n])));
}"""


def cell(page, move):
    return page.locator(f"#board [data-move={move}]")


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def status(page):
    return page.get_by_role("status")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def expect_marks(page, state):
    """Wait until the board shows a position of Ultimate Tic-Tac-Toe."""
    for player, symbol in enumerate("XO"):
        actions = (state.grid() == player).ravel().nonzero()[0]
        names = " ".join(sorted(map(state.move_name, actions)))
        drawn = f"[...document.querySelectorAll('#board .cell.{symbol}')].map(c => c.dataset.move)"
        page.wait_for_function(f"names => {drawn}.join(' ') === names", arg=names)


def assert_readable(page, selector):
    assert page.locator(selector).count()
    contrast, size = page.evaluate(_READABILITY, selector)
    assert (contrast >= 4.5, size >= 12) == (True, True), (contrast, size)


def assert_board_fits(page):
    box, size = page.locator("#board").bounding_box(), page.viewport_size
    assert 0 <= box["y"] <= size["height"] - box["height"]
    assert page.evaluate("document.documentElement.scrollWidth") == size["width"]
    assert cell(page, "ii").bounding_box()["width"] >= 32

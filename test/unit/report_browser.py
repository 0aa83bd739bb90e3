"""Opens reports in headless Chromium, and reads what they show."""

import shutil

import pytest

import xdsl_ttnn

HEIGHT_SHARDED, DRAM, FAULT, CHOSEN = "#2f7ed8", "#ec9324", "#c8102e", "#ffe680"
FLAGS = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]

# The least and greatest x and y at which a canvas has a colour, once it has been painted.
EXTENT = """async (canvas, colour) => {
  await new Promise(requestAnimationFrame);
  const { data, width } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  const wanted = [1, 3, 5].map((at) => parseInt(colour.slice(at, at + 2), 16));
  let box = null;
  for (let i = 0; i < data.length; i += 4) {
    if (data[i + 3] < 255 || wanted.some((part, at) => data[i + at] !== part)) continue;
    const [x, y] = [(i / 4) % width, Math.floor(i / 4 / width)];
    box ??= { left: x, right: x, top: y };
    box = { ...box, left: Math.min(box.left, x), right: Math.max(box.right, x), bottom: y };
  }
  return box;
}"""


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no chromium on the PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=FLAGS)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report. Any error, in a script or on the console, or any request fails the test."""
    page = browser.new_page(viewport={"width": 1280, "height": 1400}, offline=True)
    path, trouble = tmp_path / "shown.html", []
    page.on("pageerror", trouble.append)
    page.on("console", lambda message: message.type == "error" and trouble.append(message))
    page.on("request", lambda r: r.url.startswith(path.as_uri()) or trouble.append(r))

    def show(html):
        path.write_text(html, encoding="utf-8")
        page.goto(path.as_uri())
        return page

    yield show
    page.close()
    assert not trouble


def as_it_is(text):
    return xdsl_ttnn.report(xdsl_ttnn.parse(text))


def column(page, number):
    return page.locator(f"#lines .line > :nth-child({number})").all_text_contents()


def pick(page, name):
    page.locator("#lines").get_by_text(name, exact=True).first.click()


def chosen(page):
    """The panel and the table must agree."""
    name = page.inner_text("#details h2")
    assert page.inner_text("#lines [aria-selected=true] > :nth-child(2)").startswith(name)
    return name


def extent(page, canvas, colour):
    return page.locator(canvas).evaluate(EXTENT, colour)

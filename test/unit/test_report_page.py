"""Uses reports in headless Chromium, with mouse and keyboard, and follows docs/spills.md."""

import re

import pytest
from manual_pages import blocks, link_checkout, shell
from report_browser import (
    CHOSEN,
    DRAM,
    FAULT,
    HEIGHT_SHARDED,
    as_it_is,
    chosen,
    column,
    extent,
    pick,
)
from report_inputs import CLASH, EVERY_ROLE, HOSTILE_NAMES, ir_text, named_chain, planned

import xdsl_ttnn

SPILLS = "docs/spills.md"


def test_the_top_has_before_and_after(show):
    document, (plan,) = planned()
    page = show(xdsl_ttnn.report(document, [plan]))
    figures = page.inner_text("#figures")
    assert f"time\t{plan.before.estimated_us:,.1f} µs\t{plan.after.estimated_us:,.1f} µs" in figures
    assert f"{plan.after.l1_peak:,} B" in figures
    assert figures.endswith(f"{plan.gap:.1%}")
    assert "estimates, not measurements" in page.inner_text("#note")


def test_choosing_in_any_view_chooses_in_all(show):
    page = show(as_it_is(ir_text(EVERY_ROLE)))
    pick(page, "second")
    band = extent(page, "#memory", CHOSEN)
    assert band["left"] == extent(page, "#graph", CHOSEN)["left"]
    step = band["right"] - band["left"]
    page.click("#graph", position={"x": band["left"] + 2.5 * step, "y": 40})
    assert chosen(page) == "third"
    assert extent(page, "#memory", CHOSEN)["left"] == pytest.approx(band["left"] + 2 * step, abs=5)
    assert page.locator("#costliest .chosen a").inner_text() == "third"
    buffers = extent(page, "#memory", HEIGHT_SHARDED)
    page.click("#memory", position={"x": buffers["left"] + 1.5 * step, "y": buffers["top"]})
    assert chosen(page) == "in"  # the buffer's producer, a step before the pointer
    page.press("#table", "ArrowDown")
    assert chosen(page) == "first"
    page.reload()
    assert chosen(page) == "first"


def test_the_grid_shows_the_cores_of_a_shard(show):
    page = show(as_it_is(ir_text(EVERY_ROLE)))
    pick(page, "third")
    used = page.locator(".chip .used").evaluate_all("cores => cores.map((core) => core.title)")
    assert used == [f"core x={x}, y={y}" for y in range(4) for x in range(2)]
    assert page.locator(".chip i").count() == 64


def test_the_table_is_searched_and_sorted(show):
    page = show(as_it_is(ir_text(EVERY_ROLE)))
    for words, found in [("SPILL", ["direct", "out"]), ("%1", ["in"]), ("height neg", ["second"])]:
        page.fill("#search", words)
        assert column(page, 2) == found
    page.click("#worst-spill a")  # which the search hides
    assert chosen(page) == "out"
    page.click("#columns >> text=Name")
    assert column(page, 2) == sorted(column(page, 2))
    page.click("#columns >> text=Est. time")
    times = [float(text.split()[0]) for text in column(page, 9)]
    assert len(times) == 10
    assert times == sorted(times, reverse=True)


def test_each_override_shown_forces_its_runner_up(show):
    document, (plan,) = planned()
    page = show(xdsl_ttnn.report(document, [plan]))
    pick(page, "gelu")
    decision = next(d for d in plan.decisions if d.origin.name == "gelu")
    assert page.inner_text("#details .reason") == decision.reason
    assert page.locator(".runner-up .quiet").all_inner_texts() == [
        other.why for other in decision.runners_up
    ]
    boxes = page.locator(".runner-up:has(code)").all()
    assert boxes
    for box in boxes:
        _, (forced,) = planned(
            override_output_layout=box.locator("code").inner_text().split("=", 1)[1]
        )
        result = next(d for d in forced.decisions if d.origin.name == "gelu").call.results[0]
        assert box.inner_text().startswith(str(result.placement))


def test_a_clash_is_marked_and_opened_first(show):
    page = show(as_it_is(ir_text(EVERY_ROLE, CLASH)))
    assert "1 error" in page.inner_text("#verdict")
    assert chosen(page) == "project"
    assert "clashes in L1" in page.inner_text("#problems")
    assert "hog 1,318,912 B" in page.inner_text("#details")
    assert extent(page, "#memory", FAULT)["right"] > extent(page, "#memory", CHOSEN)["left"]
    page.select_option("#function", index=0)
    assert extent(page, "#memory", FAULT) is None
    assert extent(page, "#memory", HEIGHT_SHARDED)


def test_names_stay_text(show):
    names = [*HOSTILE_NAMES, r"a\E2\80\AEb\1B"]
    page = show(xdsl_ttnn.report(*planned(named_chain(names))))
    for name in [*HOSTILE_NAMES, r"a\u{202e}b\u{1b}"]:
        pick(page, name)
        assert chosen(page) == name
        band = extent(page, "#graph", CHOSEN)
        page.hover("#graph", position={"x": band["left"] + 5, "y": 40})
        assert name in page.inner_text("#tip")
    assert page.locator(".override code").first.inner_text().split("=")[1] == f"%{len(names)}"
    assert page.evaluate("window.ran") is None
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)


def test_a_long_function_is_drawn_a_window_at_a_time(show):
    page = show(as_it_is(named_chain([f"op{number}" for number in range(1500)])))
    assert page.locator("body *").count() < 800
    page.fill("#search", "op1499")
    page.press("#search", "Enter")
    assert extent(page, "#graph", DRAM)
    assert re.fullmatch(r"steps 1,4\d\d to 1,500 of 1,500", page.inner_text("#range"))
    assert extent(page, "#graph", CHOSEN)
    page.drag_and_drop(
        "#graph", "#graph", source_position={"x": 200, "y": 9}, target_position={"x": 600, "y": 9}
    )
    assert extent(page, "#graph", CHOSEN) is None
    assert chosen(page) == "op1499"
    page.click("#zoom-all")
    assert extent(page, "#graph", CHOSEN)
    assert page.inner_text("#range") == "steps 1 to 1,500 of 1,500"


@pytest.mark.parametrize("text", ["module {}", named_chain([])], ids=["no function", "no op"])
def test_a_file_with_nothing_to_show(show, text):
    page = show(as_it_is(text))
    assert "0.0 µs" in page.inner_text("#figures")
    assert page.is_hidden("#workspace")


def pattern(quoted):
    return ".*".join(map(re.escape, quoted.split("…")))


@pytest.fixture(scope="module")
def walked(tmp_path_factory):
    """The page's folder of results, and what its commands printed."""
    folder = tmp_path_factory.mktemp("checkout")
    link_checkout(folder)
    ran = shell(*blocks(SPILLS, "sh"), folder=folder)
    return folder / "build", ran.stderr


def test_the_page_on_spills_prints_what_it_says(walked):
    _, printed = walked
    quoted = "".join(blocks(SPILLS, "text")).splitlines()
    assert quoted
    assert [line for line in quoted if not re.search(pattern(line), printed)] == []
    free, forced = re.findall(r"^  estimated time .* ([\d,.]+) µs$", printed, re.MULTILINE)
    assert float(free.replace(",", "")) < float(forced.replace(",", ""))


def test_the_reports_show_what_that_page_says(walked, show):
    build, _ = walked
    spills = []
    for name, quoted in zip(("plan", "forced"), blocks(SPILLS, "page"), strict=True):
        page = show((build / f"{name}.html").read_text(encoding="utf-8"))
        assert re.fullmatch(pattern(quoted.strip()), page.inner_text("#worst-spill"))
        spills.append(page.inner_text("#worst-spill a"))
    assert spills[0] != spills[1]

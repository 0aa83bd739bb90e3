"""What a reader of a report needs: figures that agree, legible views, and keys that work."""

import re

import pytest
from report_browser import DRAM, HEIGHT_SHARDED, as_it_is, chosen, column, extent, pick
from report_inputs import (
    CLASH,
    EVERY_ROLE,
    crowded_stem,
    ir_text,
    large_temporaries,
    named_chain,
    planned,
)

import xdsl_ttnn

# The texts that the graph paints, once it is painted again.
GRAPH_LABELS = """async (canvas) => {
  const [pen, texts] = [canvas.getContext("2d"), []];
  pen.fillText = (text) => texts.push(text);
  document.getElementById("zoom-all").click();
  await new Promise(requestAnimationFrame);
  return texts;
}"""
CUT_OFF = "cells => cells.filter((c) => c.scrollWidth > c.clientWidth).map((c) => c.textContent)"


@pytest.fixture(scope="module")
def roles():
    return as_it_is(ir_text(EVERY_ROLE))


@pytest.fixture(scope="module")
def fork():
    return xdsl_ttnn.report(*planned())


def test_buffers_are_grouped_by_program_and_those_that_clash_are_marked(show):
    stem = crowded_stem()
    (error,) = xdsl_ttnn.check(stem)
    page = show(xdsl_ttnn.report(stem))
    assert page.locator(".program").count() > 2
    assert re.match(r"\d\. conv2d .* clashes by", page.inner_text(".program[open] summary"))
    marked = page.locator(".program li:has(.error)").all_text_contents()
    assert marked == page.locator(".program[open] li").all_text_contents()
    held = r"([\d,]+) B at (0x\w+)"
    assert re.findall(held, " ".join(marked)) == re.findall(held, " ".join(error.notes))
    listed = page.locator(".program ul").evaluate_all(
        "lists => lists.map((list) => [...list.children].map((item) => item.textContent).join())"
    )
    assert len(set(re.findall(held, " ".join(listed)))) > len(marked)
    for program in listed:
        end = 0
        for size, address in re.findall(held, program):
            assert int(address, 16) >= end
            end = int(address, 16) + int(size.replace(",", ""))


def test_a_spill_has_one_figure_and_says_why_it_stays(show):
    page = show(xdsl_ttnn.report(*planned(xdsl_ttnn.to_text(large_temporaries()))))
    said = r"Worst spill: pool, (.* MB) to DRAM and back, mostly for its temporaries\. None of its"
    figure = re.match(said, page.inner_text("#worst-spill"))[1]
    page.click("#worst-spill a")
    assert page.inner_text("#costliest .chosen > :last-child") == figure
    assert page.inner_text("#lines [aria-selected=true] > :last-child") == figure
    details = page.inner_text("#details")
    assert f"{figure} of DRAM traffic" in details
    assert "its temporaries take" in details
    assert "None of these can be forced, so there is no override to copy." in details


def test_the_top_says_what_the_terminal_says_of_speed_and_crashes(show):
    document, plans = planned(ir_text(CLASH))
    page = show(xdsl_ttnn.report(document, plans))
    speed, crash = page.locator("#sections b").all_inner_texts()
    assert speed.startswith("The plan is")
    assert crash.startswith("The input would crash")
    assert f"{speed}\n{crash}\n" in xdsl_ttnn.summary(plans)
    page.click("#sections summary")
    assert "ttnn.matmul clashes in L1" in page.inner_text("#sections table")


def test_only_the_last_button_says_copied_and_not_for_long(show, fork):
    page = show(fork)
    page.clock.install()
    page.evaluate("navigator.clipboard.writeText = async (text) => (window.copied = text); 0")
    pick(page, "gelu")
    buttons = page.locator(".override button")
    buttons.nth(0).click()
    buttons.nth(1).click()
    assert buttons.all_inner_texts()[:2] == ["Copy", "Copied"]
    assert page.evaluate("window.copied") == page.locator(".override code").nth(1).inner_text()
    page.clock.fast_forward(2000)
    assert set(buttons.all_inner_texts()) == {"Copy"}


def test_back_returns_to_the_last_op(show, roles):
    page = show(roles)
    opening = chosen(page)
    pick(page, "first")
    pick(page, "first")
    pick(page, "third")
    for _ in range(3):
        page.keyboard.down("ArrowDown")  # held, so it counts once
    page.keyboard.up("ArrowDown")
    for name in "third", "first", opening:
        page.go_back()
        assert chosen(page) == name
    page.go_forward()
    assert chosen(page) == "first"


def test_shapes_and_core_counts_are_never_cut_off(show):
    wide = xdsl_ttnn.to_text(crowded_stem())
    page = show(as_it_is(ir_text(EVERY_ROLE) + wide))
    assert "1x1x100352x64xbf16" in column(page, 5)
    assert "8" in column(page, 7)
    assert page.locator("#lines .line > :nth-child(n+4), #table").evaluate_all(CUT_OFF) == []


def test_small_tensors_are_magnified_and_addresses_zoom(show, roles):
    def height():
        box = extent(page, "#memory", HEIGHT_SHARDED)
        return box["bottom"] - box["top"]

    page = show(roles)
    fitted = height()
    assert fitted > 50
    page.click("#addresses-out")
    whole = height()
    assert whole < 8
    for _ in range(3):
        page.press("#memory", "Shift+ArrowUp")
    assert height() > 6 * whole
    for _ in range(2):
        page.press("#memory", "ArrowDown")
    assert extent(page, "#memory", HEIGHT_SHARDED) is None
    page.click("#addresses-fit")
    assert height() == fitted


def test_the_ranking_says_that_it_sums_equal_steps(show):
    page = show(as_it_is(named_chain("abcd")))
    cells = page.locator("#costliest [data-row]").first.locator("td").all_inner_texts()
    count, each = re.fullmatch(r"(\d+) \u00d7 (.*) µs", cells[3]).groups()
    assert count == "3"
    assert float(cells[4].split()[0]) == pytest.approx(3 * float(each), abs=0.2)
    assert "Equal steps are summed" in page.inner_text(".summary")


def test_the_graph_names_ops_as_the_table_does(show, roles):
    page = show(roles)
    assert page.locator("#graph").evaluate(GRAPH_LABELS) == column(page, 2)


def test_the_choice_follows_the_keys_of_the_table_and_the_charts(show):
    page = show(as_it_is(named_chain([f"op{number}" for number in range(200)])))
    for view, forward in ("#table", "Down"), ("#memory", "Right"), ("#graph", "Right"):
        page.press(view, "End")
        assert chosen(page) == "op199"
        page.press(view, "Home")
        page.press(view, f"Arrow{forward}")
        assert chosen(page) == "op1"
        page.press(view, "PageDown")
        assert 10 < int(chosen(page).removeprefix("op")) < 100
    page.press("#graph", "0")
    assert extent(page, "#graph", DRAM)
    assert page.inner_text("#range") == "steps 1 to 200 of 200"
    page.press("#graph", "+")
    assert extent(page, "#graph", DRAM)
    assert page.inner_text("#range") != "steps 1 to 200 of 200"


def test_following_a_link_or_an_edge_keeps_the_focus(show, roles):
    page = show(roles)
    pick(page, "second")
    page.press("#details a:text-is('first')", "Enter")
    assert chosen(page) == page.inner_text("#details :focus") == "first"
    page.press("#graph", "ArrowUp")
    assert chosen(page) == "in"
    assert page.get_attribute(":focus", "id") == "graph"


def test_an_op_that_a_reason_names_is_a_link(show, fork):
    page = show(fork)
    pick(page, "gelu")
    link = page.locator(".runner-up a").first
    name = link.get_attribute("title")
    link.click()
    assert chosen(page) == name != "gelu"

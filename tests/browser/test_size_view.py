import pandas as pd
import pytest

import tokwidget as tw

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.xdist_group("browser")

ROWS = {"kind": ["long", "short"], "text": ["le monde entier est sur les routes", "les routes"]}
MAKE = f"tw.SizeView('french-bpe', __import__('pandas').DataFrame({ROWS}), by='kind')"


def expect_totals(view, size):
    """The page has the curve, so these need no kernel."""
    counts = tw.prune("french-bpe", vocab_size=size).count(ROWS["text"], add_special_tokens=False)
    expect(view.get_by_role("slider")).to_have_attribute("aria-valuenow", str(size))
    expect(view.locator(".size-totals td:nth-child(2)")).to_have_text(list(map(str, counts)))
    return counts


def expect_size(view, size):
    """The handle, both totals and the text's count are those of that tokenizer."""
    counts = expect_totals(view, size)
    expect(view.locator(".counts b")).to_have_text(f"{counts[0]} tokens")


def test_dragging_keys_and_python_move_the_size(lab):
    view = lab.show(f"view = {MAKE}; view")
    expect_size(view, 96)
    box, mouse = view.locator(".size-track").bounding_box(), lab.page.mouse
    mouse.move(box["x"] + box["width"] / 2, box["y"] + 20)
    mouse.down()
    mouse.move(box["x"] - 30, box["y"] + 20, steps=5)
    mouse.up()
    expect_size(view, 33)
    lab.page.keyboard.press("ArrowRight")
    expect_size(view, 34)
    lab.wait_for("[view.vocab_size, len(view.tokenizer)]", [34, 34])
    lab.run("view.vocab_size = 61")
    expect_size(view, 61)

    field = view.get_by_role("spinbutton")
    field.fill("7")
    field.press("Enter")
    expect(view.get_by_role("alert")).to_have_text("A size is a whole number from 33 to 96.")
    field.fill("70")
    field.press("Enter")
    expect_size(view, 70)
    view.get_by_role("textbox", name="Text").fill("les")
    lab.wait_for("view.text", "les")


def test_under_a_busy_kernel_and_double_clicks_all_parts_end_at_the_last_size(lab):
    view = lab.show(f"view = {MAKE}; view")
    expect_size(view, 96)
    with lab.busy():
        view.locator(".size-track").dblclick()
        view.get_by_role("button", name="long").dblclick()
        view.get_by_label("Special tokens").dblclick()
        view.get_by_role("spinbutton").fill("50")
        # The field applies its size as this is pressed.
        view.get_by_role("button", name="short").click(delay=150)
        expect_totals(view, 50)
        view.get_by_role("slider").press("Home")
        view.get_by_role("slider").press("ArrowRight")
    expect_size(view, 34)
    expect(view.locator(".size-key[aria-pressed=true]")).to_have_text("short")
    lab.wait_for("[len(view.tokenizer), view._marked, view._special_tokens]", [34, 1, False])


def test_a_saved_page_cuts_the_text_again(open_saved):
    made = tw.SizeView("french-bpe", pd.DataFrame(ROWS), by="kind")
    made.vocab_size = 77
    view = open_saved(made)
    expect_size(view, 77)
    view.get_by_role("slider").press("Home")
    expect_size(view, 33)
    expect(view.get_by_role("spinbutton")).to_be_disabled()
    view.get_by_role("button", name="short").click()
    expect(view.locator("polyline.size-faint")).to_have_count(1)

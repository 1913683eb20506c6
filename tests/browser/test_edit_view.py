import pandas as pd
import pytest

import tokwidget as tw

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.xdist_group("browser")

ROWS = {"kind": ["shouted", "plain"], "text": ["WAOUF, JE SUIS SOURD", "je suis disponible"]}
MAKE = f"tw.EditView('french-bpe', __import__('pandas').DataFrame({ROWS}), 'JE SUIS', by='kind')"


def expect_tokens(view, before, after):
    expect(view.locator(".row .counts b")).to_have_text([f"{before} tokens", f"{after} tokens"])


def test_stages_are_added_changed_moved_switched_off_and_undone(lab):
    view = lab.show(f"view = {MAKE}; view")
    expect_tokens(view, 6, 6)
    menu = view.get_by_label("Add a normalizer")
    menu.select_option("Lowercase")
    expect_tokens(view, 6, 2)
    expect(view.locator(".figures tr", has_text="shouted")).to_contain_text("→ 5.9%")
    menu.select_option("Replace")
    view.get_by_label("pattern", exact=True).fill("JE")
    lab.page.keyboard.press("Enter")
    view.get_by_role("button", name="Move Replace normalizer up").click()
    expect(view.locator(".row .counts b").last).to_have_text("1 token")
    replace = {"type": "Replace", "pattern": {"String": "JE"}, "content": " "}
    lab.wait_for("view.edits", {"normalizer": [replace, {"type": "Lowercase"}]})

    view.get_by_role("checkbox", name="Lowercase normalizer").uncheck()
    expect_tokens(view, 6, 4)
    expect(view.locator(".stage.off")).to_have_text("Lowercase↑↓×")
    expect(view.locator(".edit-code")).not_to_contain_text("Lowercase")
    lab.page.keyboard.press("Control+z")
    expect(view.locator(".edit-code")).to_contain_text("Lowercase")
    lab.run("view.edits = {}")
    expect_tokens(view, 6, 6)
    view.get_by_role("button", name="Undo").click()
    lab.wait_for("view.tokenizer.encode('JE SUIS').tokens", ["suis"])


def test_an_invalid_edit_shows_its_error_and_the_loss_can_be_ended(lab):
    view = lab.show(f"view = {MAKE}; view")
    view.get_by_label("Add a pre-tokenizer").select_option("Split")
    pattern = view.get_by_role("textbox", name="Pattern", exact=True)
    pattern.fill("(a")
    pattern.press("Enter")
    expect(view.get_by_role("alert")).to_contain_text("(a")
    expect(pattern).to_have_value("(a")
    assert lab.value("view.edits.get('pattern')") is None
    expect_tokens(view, 6, 6)

    view.get_by_role("button", name="Add them to the vocabulary").click()
    expect(view.locator(".losses")).to_have_text("No character of the text and the corpus is lost.")
    expect(view.get_by_role("alert")).to_have_count(0)
    view.get_by_role("textbox", name="Text").fill("ж")
    expect(view.locator(".characters")).to_have_text("ж")

    view.get_by_role("tab", name="Tokens").click()
    view.get_by_label("pad token").fill("<pad>")
    lab.page.keyboard.press("Enter")
    expect(view.get_by_label("Token 107")).to_have_value("<pad>")
    lab.wait_for("view.tokenizer.special_tokens.get('pad')", "<pad>")


def test_under_a_busy_kernel_and_double_clicks_a_control_acts_on_what_it_names(lab):
    view = lab.show("""
stages = [{"type": name} for name in ("Lowercase", "NFC", "NFD", "NFKC")]
view = tw.EditView(tw.edit("french-bpe", normalizer=stages, add=["<a>", "<b>"])); view""")

    def button(name):
        return view.get_by_role("button", name=name, exact=True)

    with lab.busy():
        button("Move Lowercase normalizer down").dblclick()
        aimed_at = button("Remove NFC normalizer").bounding_box()
        expect(view.get_by_role("status")).to_contain_text("Waiting for the kernel")
        assert button("Remove NFC normalizer").bounding_box() == aimed_at
        view.get_by_role("checkbox", name="Lowercase normalizer").uncheck()
        button("Remove NFC normalizer").click()
        button("Remove NFC normalizer").click()
        view.get_by_role("checkbox", name="NFKC normalizer").uncheck()
    lab.wait_for("view.edits", {"normalizer": [{"type": "NFD"}]})
    lab.run("view.edits = {**view.edits, 'model_max_length': 9}")
    expect(view.locator(".edit-code")).to_contain_text("model_max_length")
    expect(view.locator(".stage.off .title")).to_have_text(["Lowercase", "NFKC"])
    button("Remove Lowercase normalizer").dblclick(delay=150)
    expect(view.get_by_label("Normalizer", exact=True).locator(".title")).to_have_text(
        ["NFD", "NFKC"]
    )

    view.get_by_role("tab", name="Tokens").click()
    with lab.busy():
        view.locator("input[value='<a>']").fill("<c>")
        button("Remove <a>").click()
    lab.wait_for("[view.edits.get('remove'), 'rename' in view.edits]", [["<a>"], False])
    view.get_by_label("Find or add a token").fill("<d>")
    view.get_by_label("pad token").fill("<pad>")
    # The field's change is answered while the button is held.
    button("Add special").click(delay=600)
    lab.wait_for("view.edits.get('add')", [{"content": "<d>", "special": True}])
    view.get_by_label("Find or add a token").fill("")
    with lab.busy():
        button("Remove <b>").click()
        view.get_by_label("mask token").fill("<mask>")
    # The field is drawn again before it has applied its text.
    expect(button("Remove <b>")).to_have_count(0)
    lab.page.keyboard.press("Enter")
    lab.wait_for("view.edits['special_tokens']", {"pad": "<pad>", "mask": "<mask>"})
    lab.page.keyboard.press("Control+z")
    lab.wait_for("view.edits['special_tokens']", {"pad": "<pad>"})


def test_a_saved_page_shows_the_result_and_takes_no_edit(open_saved):
    made = tw.EditView("french-bpe", pd.DataFrame(ROWS), "JE SUIS", by="kind")
    made.edits = {"normalizer": {"type": "Strip", "strip_left": True, "strip_right": False}}
    made.edits = {"normalizer": [{"type": "Lowercase"}, *made.edits["normalizer"]]}
    view = open_saved(made)
    expect_tokens(view, 6, 2)
    expect(view.locator(".figures tr", has_text="shouted")).to_contain_text("→ 5.9%")
    expect(view.locator(".edit-code")).to_have_text(made.code)
    view.get_by_role("button", name="Strip strip_left").click()
    expect(view.get_by_role("checkbox", name="strip_left")).to_be_disabled()


def test_the_keys_alone_add_a_stage_and_what_a_sample_hides(lab):
    corpus = "['je'] * 20_001 + ['je ' * 40_000 + 'ж']"
    view, keys = lab.show(f"view = tw.EditView('french-bpe', {corpus}); view"), lab.page.keyboard
    expect(view.locator(".losses")).to_contain_text("the corpus's sample is lost")
    view.get_by_role("button", name="Add what the whole corpus lacks").press("Enter")
    expect(view.locator(".edit-notes")).to_contain_text("“ж”")
    expect(view.locator(".losses button")).to_have_count(0)
    keys.press("Control+z")
    expect(view.locator(".edit-code")).not_to_contain_text("extend")

    view.get_by_label("Add a normalizer").press("ArrowDown")
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        keys.press(key)
    lab.wait_for("view.edits", {"normalizer": [{"type": "NFD"}]})

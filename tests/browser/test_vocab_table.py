import re

import pytest

import tokwidget as tw
from resources import hub
from tokwidget.widgets.vocab import view as vocab_table

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.xdist_group("browser")


def column(view, position):
    return view.locator(f".rows [role=gridcell]:nth-child({position})")


@pytest.fixture
def gpt2(lab):
    lab.run(f"if 'gpt2' not in dir(): gpt2 = tw.load({str(hub('openai-community/gpt2'))!r})")
    return lab.show("view = tw.VocabTable(gpt2); view")


def test_search_by_text_regex_and_id(lab, gpt2):
    search = gpt2.get_by_label("Search")
    search.press_sequentially("Magikarp")
    expect(column(gpt2, 2)).to_have_text(["Magikarp", "GoldMagikarp", "·SolidGoldMagikarp"])
    lab.wait_for("view.to_frame().index.tolist()", [41538, 42202, 43453])
    search.fill("/^ cats?$/")
    expect(column(gpt2, 3)).to_have_text(["Ġcat", "Ġcats"])
    search.fill("/(/")
    expect(gpt2.get_by_role("status")).to_contain_text("not a regular expression")
    lab.run("view.query = '50256'")
    expect(search).to_have_value("50256")
    expect(column(gpt2, 2)).to_have_text(["<|endoftext|>"])
    expect(gpt2.get_by_role("status")).to_be_empty()


def test_filters_charts_and_sorting(lab, gpt2):
    gpt2.get_by_label("script", exact=True).select_option("Cyrillic")
    expect(column(gpt2, 5).first).to_have_text("Cyrillic")
    gpt2.get_by_role("button", name=re.compile("^2 bytes")).click()
    for _ in range(2):
        gpt2.get_by_role("button", name=re.compile("^id")).click()
    expected = lab.value("gpt2.vocab().query('script == \"Cyrillic\" & bytes == 2').index.tolist()")
    lab.wait_for("view.to_frame().index.tolist()", expected[::-1])
    expect(column(gpt2, 1).first).to_have_text(str(expected[-1]))


def test_selection_works_both_ways(lab, gpt2):
    column(gpt2, 1).nth(2).click()
    column(gpt2, 1).nth(4).click(modifiers=["Shift"])
    lab.wait_for("view.selected_ids", [2, 3, 4])
    lab.run("view.selected_ids = [7]")
    expect(gpt2.locator("[aria-selected=true] > :first-child")).to_have_text(["7"])


def test_the_keyboard_reaches_the_last_of_250000_rows(lab):
    view = lab.show(f"view = tw.VocabTable({str(hub('FacebookAI/xlm-roberta-base'))!r}); view")
    expect(view.locator(".tally")).to_have_text("250,002 tokens")
    view.get_by_role("grid").press("End")
    expect(column(view, 2).last).to_have_text("<mask>")
    expect(column(view, 2).last).to_be_in_viewport()
    assert view.get_by_role("row").count() < 30
    lab.page.keyboard.press("Space")
    lab.wait_for("view.selected_ids", [250_001])


def test_findings_and_counts_are_columns_that_filter(lab):
    view = lab.show("view = tw.VocabTable('numbers-bpe', ['one one one two']); view")
    view.get_by_label("min count").fill("3")
    expect(view.locator(".rows [role=row]", has_text=re.compile("^49oneone3"))).to_be_visible()
    lab.wait_for("int(view.to_frame()['count'].min())", 3)
    view.get_by_label("min count").fill("")
    view.get_by_label("finding").select_option("rare")
    expect(column(view, 2)).to_have_text(["two"])
    expect(column(view, 8)).to_contain_text(["occurs 1 time"])
    column(view, 2).click()
    expect(view.locator(".reason")).to_contain_text("occurs 1 time")


def test_a_range_adds_to_the_selection_and_no_result_says_so(lab):
    view = lab.show("view = tw.VocabTable('numbers-bpe'); view")
    column(view, 1).nth(0).click()
    column(view, 1).nth(4).click()
    column(view, 1).nth(6).click(modifiers=["Shift"])
    lab.wait_for("view.selected_ids", [0, 4, 5, 6])
    view.get_by_role("columnheader", name="text").get_by_role("button").click()
    first, *_, sixth = lab.value(
        "tw.load('numbers-bpe').vocab().text.sort_values().index[:6].tolist()"
    )
    lab.run("view.selected_ids = None")
    expect(column(view, 1).first).to_have_text(str(first))
    column(view, 1).nth(5).click(modifiers=["Shift"])
    lab.wait_for("view.selected_ids", [sixth])
    view.get_by_label("Search").fill("zebra")
    expect(view).to_contain_text("No token matches zebra.")


def test_double_clicks_and_ranges_count_once_each_while_the_kernel_is_busy(lab):
    view = lab.show("view = tw.VocabTable('numbers-bpe'); view")
    with lab.busy():
        for first, last in (0, 2), (5, 7):
            column(view, 1).nth(first).dblclick()
            column(view, 1).nth(last).click(modifiers=["Shift"])
    lab.wait_for("sorted(view.selected_ids)", [0, 1, 2, 5, 6, 7])


def test_an_answer_that_comes_during_a_press_does_not_swallow_the_click(lab):
    view = lab.show("view = tw.VocabTable('numbers-bpe'); view")
    column(view, 1).nth(3).hover()
    lab.page.mouse.down()
    lab.run("view.selected_ids = [9]")
    lab.page.mouse.up()
    lab.wait_for("sorted(view.selected_ids)", [3, 9])


def test_a_saved_table_has_the_finding_of_its_selected_row(open_saved):
    table = tw.VocabTable("numbers-bpe", ["one one one two"])
    table.selected_ids = [tw.load("numbers-bpe").token_to_id("two")]
    expect(open_saved(table).locator(".reason")).to_contain_text("occurs 1 time")


def test_the_table_keeps_its_place_when_its_output_is_collapsed(lab, gpt2):
    gpt2.get_by_role("grid").evaluate("grid => grid.scrollTop = 28 * 30000")
    lab.wait_for("view._top", 30_000)
    for command in ("hide", "show"):
        lab.page.evaluate(f"jupyterapp.commands.execute('notebook:{command}-cell-outputs')")
        expect(gpt2).to_be_visible(visible=command == "show")
    expect(gpt2.get_by_role("gridcell", name="30000", exact=True)).to_be_in_viewport()


def test_a_saved_table_searches_filters_and_sorts_as_python_does(open_saved):
    table = tw.VocabTable(hub("openai-community/gpt2"), ["the cat sat on the mat"])
    view = open_saved(table)
    cases = [
        ("·cat", {}),
        ("262 ", {}),
        ("/(?i)^ ?cats?$/", {}),
        (r"/^\w$/", {}),
        (r"/\p{Han}|^[\d\-]\b.$|\s$/", {}),
        ("tion", {"script": "Latin", "sort": "text"}),
        ("", {"script": "Common", "sort": "rank"}),
    ]
    for query, options in cases:
        view.get_by_label("Search").fill(query)
        if options:
            view.get_by_label("script", exact=True).select_option(options["script"])
            view.get_by_role("columnheader", name=options["sort"]).get_by_role("button").click()
        table.query, table._options = query, options
        ids = table.to_frame().index
        expect(view.locator(".tally")).to_have_text(f"{len(ids):,} of 50,257 tokens")
        expect(column(view, 1)).to_have_text([str(id) for id in ids[:20]])
    expect(view.get_by_role("status")).to_be_empty()


def test_a_saved_part_of_a_vocabulary_opens_in_place_and_says_that_it_is_a_part(
    open_saved, monkeypatch
):
    monkeypatch.setattr(vocab_table, "ROWS_IN_A_FILE", 1000)
    table = tw.VocabTable(hub("openai-community/gpt2"))
    table._top = 40_000
    view = open_saved(table)
    expect(view.get_by_role("gridcell", name="40000", exact=True)).to_be_in_viewport()
    expect(view.locator(".tally")).to_have_text("50,257 tokens; 1,000 of these are saved")
    view.get_by_label("script", exact=True).select_option("Greek")
    greek = table.to_frame().query("script == 'Greek'")
    expect(view.locator(".tally")).to_contain_text(f"{len(greek)} of 50,257 tokens; ")
    expect(view.get_by_role("button", name="2 bytes").first).to_have_accessible_name(
        f"2 bytes: {(greek['bytes'] == 2).sum()} tokens"
    )
    view.get_by_label("script", exact=True).select_option("")
    view.get_by_label("Search").fill("Magikarp")
    expect(view).to_contain_text("No saved token matches Magikarp.")
    expect(view.locator(".charts")).to_have_text("The charts of this search need a running kernel.")


def test_a_saved_search_keeps_pythons_matches_when_it_is_sorted(open_saved):
    table = tw.VocabTable("numbers-bpe")
    table.query = "/^(?:ten){e<=1}$/"
    ids = table.to_frame().index
    assert len(ids) > 1
    view = open_saved(table)
    for _ in range(2):
        view.get_by_role("columnheader", name="id").get_by_role("button").click()
    expect(column(view, 1)).to_have_text([str(id) for id in ids[::-1]])
    expect(view.get_by_role("note")).to_have_text("A saved page. It holds the whole vocabulary.")
    view.get_by_label("Search").fill("/(?:one){e<=1}/")
    expect(view.get_by_role("status")).to_contain_text("without a kernel")

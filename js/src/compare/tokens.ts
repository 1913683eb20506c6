/** The first tab: one text, and a row per tokenizer. */
import { tooltip } from "../shared/controls";
import { fill, h } from "../shared/dom";
import type { Host } from "../shared/host";
import { describe, legend } from "../text/details";
import { TextDocument, type TextState } from "../text/document";
import { explanationPanel } from "../text/explanation";
import { groupsOf } from "../text/groups";
import { paint } from "../text/paint";
import type { PieceListener } from "../text/pane";
import { lost, succeeded, type Reading, type Row } from "../text/rows";
import { disputes } from "./disputes";
import { RowView, type Standing } from "./row";
import type { Switches } from "./switches";

/** A tokenizer that loses text looks cheap, so it never gets the badge. */
function standing(row: Row, rows: Row[]): Standing {
  const tokens = (some: Row[]) => some.map((each) => each.counts.tokens);
  const count = row.counts.tokens;
  const most = Math.max(...tokens(rows));
  const lossless = rows.filter((each) => !lost(each.counts));
  const isBest = lossless.includes(row) && count === Math.min(...tokens(lossless));
  if (!isBest || (lossless.length === rows.length && count === most)) return { most, badge: null };
  if (lossless.length === 1) return { most, badge: "only one without loss" };
  return { most, badge: count === Math.min(...tokens(rows)) ? "fewest" : "fewest without loss" };
}

export function tokensTab(host: Host<TextState>, switches: Switches): HTMLElement {
  const root = h("div", { class: "tokens-tab" });
  const list = h("div", { class: "row-list" });
  const key = h("div", { class: "bar legend" });
  const views = new Map<string, RowView>();
  let reading: Reading | undefined;
  let rows: Row[] = [];
  let explained: string | undefined;

  const explanation = explanationPanel(host, () => text.select(null));
  const text: TextDocument = new TextDocument(root, host, {
    read(latest) {
      reading = latest;
      text.editor.paint(reading.window, []);
      draw();
    },
    changed: () => listenerFor("").hover(),
    selected: showSelection,
  });

  function listenerFor(name: string): PieceListener {
    return {
      hover(piece, anchor) {
        views.forEach((view) => view.pane.strip.mark("hovered", piece?.span ?? null));
        const row = rows.find((each) => each.name === name);
        const details = row && piece ? describe(row, piece) : [];
        if (anchor && details.length) tip.show(anchor, details);
        else tip.hide();
      },
      select(span) {
        explained = name;
        text.select(span);
      },
    };
  }

  function viewOf(name: string): RowView {
    let view = views.get(name);
    if (!view) {
      view = new RowView(name, listenerFor(name), (on) => switches.set(name, on), host.signal);
      view.pane.lead(() => Array.from(views.values(), ({ pane }) => pane));
      views.set(name, view);
      list.append(view.element);
    }
    return view;
  }

  function showSelection(): void {
    views.forEach((view) => view.pane.showSelection(text.selection));
    const row = rows.find((each) => each.name === explained) ?? rows[0];
    if (row && text.selection) explanation.show(row.name, text.text, text.selection);
    else explanation.clear();
  }

  function draw(): void {
    if (!reading) return;
    rows = reading.rows.filter(succeeded).filter((row) => switches.isOn(row.name));
    const groups = new Map(rows.map((row) => [row, groupsOf(row)]));
    const isDisputed = disputes([...groups]);
    for (const row of reading.rows) {
      const view = viewOf(row.name);
      if (!switches.isOn(row.name)) view.showNothing(false);
      else if (!succeeded(row)) view.showNothing(true, row.error);
      else {
        const pieces = paint(row, groups.get(row) ?? [], (group) => isDisputed(row, group));
        view.show(row, pieces, standing(row, rows));
      }
    }
    const hasSeveral = [...groups.values()].flat().some((group) => group.tokens.length > 1);
    fill(
      key,
      h(
        "span",
        {},
        h("span", { class: "noted disputed" }, h("span", { class: "sample token" }, "cut")),
        " where another does not",
      ),
      legend(rows),
      hasSeveral && h("span", {}, "a number: tokens in that group"),
    );
    showSelection();
  }

  const tip = tooltip(root);
  const footer = h("div", { class: "bar footer" }, key, text.specialSwitch.element);
  root.append(text.editor.element, text.windowNote, list, footer, explanation.element);
  switches.watch(draw);
  text.open();
  return root;
}

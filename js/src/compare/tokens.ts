/** The first tab: one text, and a row per tokenizer. */
import { tooltip } from "../shared/controls";
import { fill, h } from "../shared/dom";
import type { Host } from "../shared/host";
import { describe, legend } from "../text/details";
import { TextDocument } from "../text/document";
import { groupsOf } from "../text/groups";
import { looksOf } from "../text/looks";
import { pieceOf } from "../text/paint";
import { Pane, type PieceListener } from "../text/pane";
import { succeeded, type Reading, type Row } from "../text/rows";
import { disputes } from "./disputes";
import { RowView } from "./row";
import { standing } from "./standing";
import type { CompareState, Picked } from "./state";
import type { Switches } from "./switches";

export function tokensTab(host: Host<CompareState>, switches: Switches, picked?: Picked) {
  const root = h("div", { class: "tokens-tab" });
  const list = h("div", { class: "row-list" });
  const key = h("div", { class: "bar legend" });
  const tip = tooltip(root);
  const views = new Map<string, RowView>();
  let rows: Row[] = [];
  const rowOf = (name?: string) => rows.find((row) => row.name === name);

  const text: TextDocument = new TextDocument(root, host, {
    panes: () => rows.map(({ name }) => viewOf(name).pane),
    explained: () => (rowOf(host.traits.get("_clicked")?.name) ?? rows.at(0))?.name,
    changed: () => listenerFor("").hover(),
    read,
  });

  function listenerFor(name: string): PieceListener {
    return {
      hover(piece, anchor) {
        views.forEach((view) => view.pane.strip.mark("hovered", piece?.span ?? null));
        const row = rowOf(name);
        const details = row && piece ? describe(row, piece) : [];
        if (anchor && details.length) tip.show(anchor, details);
        else tip.hide();
      },
      select(piece) {
        const row = rowOf(name);
        text.select(row, piece);
        const id = piece?.tokens.map((token) => row?.ids[token] ?? -1).find((id) => id >= 0);
        if (id !== undefined) picked?.(name, id);
      },
    };
  }

  function viewOf(name: string): RowView {
    let view = views.get(name);
    if (!view) {
      const pane = new Pane("flow", `Tokens of ${name}`, listenerFor(name), host.signal);
      text.places.follow(pane);
      view = new RowView(name, switches.control(name), pane, (at) => text.places.reveal(at));
      views.set(name, view);
      list.append(view.element);
    }
    return view;
  }

  function read(reading: Reading): void {
    rows = reading.rows.filter(succeeded).filter((row) => switches.isOn(row.name));
    const groups = new Map(rows.map((row) => [row, groupsOf(row)]));
    const isDisputed = disputes([...groups]);
    for (const row of reading.rows) {
      const view = viewOf(row.name);
      if (!switches.isOn(row.name)) view.showNothing(false);
      else if (!succeeded(row)) view.showNothing(true, row.error);
      else {
        const looks = looksOf(row, groups.get(row) ?? [], (group) => isDisputed(row, group));
        view.show(row, looks.map(pieceOf), standing(row, rows));
      }
    }
    const hasSeveral = [...groups.values()].flat().some((group) => group.tokens.length > 1);
    fill(
      key,
      h(
        "span",
        {},
        h("span", { class: "noted disputed" }, h("span", { class: "sample token" }, "split")),
        " where another does not",
      ),
      legend(rows),
      hasSeveral && h("span", {}, "a number: tokens in that group"),
    );
  }

  const footer = h("div", { class: "bar footer" }, key, text.specialSwitch.element);
  root.append(text.editor.element, text.remark, list, footer, text.explanation.element);
  switches.watch(() => text.redraw());
  text.open();
  return root;
}

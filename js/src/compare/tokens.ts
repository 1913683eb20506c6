/** The first tab: one text, and for each tokenizer its switch, its cost and its tokens. */
import { badgeAmong, isFlaw } from "../shared/badges";
import { shortName, tooltip } from "../shared/controls";
import { fill, h, refill, type Child } from "../shared/dom";
import { plural } from "../shared/format";
import type { Host } from "../shared/host";
import { sentence } from "../shared/sentence";
import { chatRemarks, openingIndex, partCounts } from "../text/chat";
import { countKey, describe, legend, partLabels, tokenChip } from "../text/chips";
import { TextController } from "../text/controller";
import { groupsOf, itemsOf, type Group } from "../text/marks";
import { bitsPerByte, modelRemark, stripItems } from "../text/models";
import { Pane, type Item, type ItemListener } from "../text/pane";
import {
  build,
  overlaps,
  succeeded,
  toSource,
  type Reading,
  type Row,
  type Span,
  type Strip,
} from "../text/rows";
import type { CompareState, Picked, Switches } from "./state";

/** A group's source span without leading space: " the" and "the" start the same word. */
function core(row: Row, { graphemes, span, tokens }: Group): Span | null {
  const first = graphemes.find((grapheme) => grapheme.text.trim()) ?? graphemes[0];
  return tokens.length ? toSource(row, [first.start, span[1]]) : null;
}

/** Gives a test for whether a group starts inside another row's group. */
function unsharedBoundaries(rows: [Row, Group[]][]): (row: Row, group: Group) => boolean {
  const inside = new Set<number | undefined>();
  for (const [row, groups] of rows)
    for (const group of groups) {
      const [start, end] = core(row, group) ?? [0, 0];
      for (let position = start + 1; position < end; position++) inside.add(position);
    }
  return (row, group) => inside.has(core(row, group)?.[0]);
}

class RowView {
  readonly element: HTMLElement;
  private counts = h("div", { class: "counts" });
  private remarks = h("div", { class: "row-remarks" });

  constructor(
    name: string,
    control: HTMLElement,
    readonly pane: Pane,
    private reveal: (position: number) => void,
  ) {
    this.element = h(
      "div",
      { class: "row", "data-name": name },
      h("div", { class: "cost" }, control, this.counts),
      h("div", { class: "tokens" }, pane.element, this.remarks),
    );
  }

  show(row: Row, items: Item[], compared: Row[]): void {
    const most = Math.max(...compared.map(({ counts }) => counts.tokens));
    const names = compared.map(({ name }) => name);
    const badge = badgeAmong(row.badges, names);
    const { tokens } = row.counts;
    const whole = row.flags.some(isFlaw) ? "lossy" : badge ? "best" : "plain";
    const bars = Object.entries(row.chat ? partCounts(row) : { [whole]: tokens }).map(
      ([part, count]) => h("div", { class: part, style: `width:${(100 * count) / (most || 1)}%` }),
    );
    this.reset(true, true);
    refill(
      this.counts,
      h("b", {}, plural(tokens, "token")),
      h("div", { class: "meter" }, bars),
      h(
        "div",
        { class: "remarks" },
        row.flags.map((flag) =>
          h("span", { class: isFlaw(flag) ? "loss" : "muted", title: flag.meaning }, flag.text),
        ),
        badge && h("span", { class: "badge", title: badge.meaning }, badge.text),
        row.chat && partLabels(row).map((label) => h("span", { class: "muted" }, label)),
        bitsPerByte(row),
      ),
    );
    fill(this.remarks, modelRemark(row), chatRemarks(row, this.reveal));
    // A template's tokens have no characters to be drawn over, so they stand at the ends.
    const added = row.spans.flatMap((span, token) => (span ? [] : token));
    const leading = added.filter((token, index) => token === index);
    const chips = added.map((token) => tokenChip(row, token));
    const all = [...chips.slice(0, leading.length), ...items, ...chips.slice(leading.length)];
    this.pane.set(all, openingIndex(row));
  }

  showNothing(isOn: boolean, error?: string): void {
    this.reset(isOn, false);
    fill(this.counts);
    fill(this.remarks, error && sentence(error, "loss"));
    this.pane.set([]);
  }

  private reset(isOn: boolean, hasTokens: boolean): void {
    this.element.classList.toggle("off", !isOn);
    this.pane.element.hidden = !hasTokens;
  }
}

export function tokensTab(host: Host<CompareState>, switches: Switches, picked?: Picked) {
  const root = h("div", { class: "tokens-tab" });
  const list = h("div", { class: "row-list" });
  const key = h("div", { class: "bar legend" });
  const tip = tooltip(root);
  const views = new Map<string, RowView>();
  let rows: Row[] = [];
  let strip: Strip | undefined;
  const rowOf = (name?: string) => rows.find((row) => row.name === name);

  const text: TextController = new TextController(root, host, {
    panes: () => [...rows.map(({ name }) => viewOf(name).pane), ...(strip ? [stripPane] : [])],
    explained: () => (rowOf(host.traits.get("_clicked")?.name) ?? rows.at(0))?.name,
    paneOf: (name) => viewOf(name).pane,
    changed: () => listenerFor("").hover(),
    read,
  });

  function hover(span: Span | null, anchor: DOMRect | undefined, details: Child[]): void {
    for (const { pane } of views.values()) pane.list.mark("hovered", span);
    stripPane.list.mark("hovered", span);
    if (anchor && details.length) tip.show(anchor, details);
    else tip.hide();
  }

  const stripListener: ItemListener = {
    hover(item, anchor) {
      const stretch = strip?.stretches.find(([start]) => start === item?.span?.[0]);
      const lines = stretch?.[3].map((line) => h("div", {}, line));
      hover((stretch && item?.span) ?? null, anchor, lines ?? []);
    },
    select(item) {
      const row = rowOf(host.traits.get("_clicked")?.name) ?? rowOf(strip?.names[0]);
      const tokens = row?.spans.flatMap((span, token) =>
        overlaps(toSource(row, span), item?.span ?? null) ? token : [],
      );
      text.select(row, item && tokens?.length ? { span: item.span, tokens } : undefined);
    },
  };
  const stripPane = new Pane("flow", "Which model is more surprised", stripListener, host.signal);
  const stripKey = h("div", { class: "strip-key" });
  const stripRow = h(
    "div",
    { class: "row surprise", hidden: true },
    h("div", { class: "cost" }, h("span", { class: "title" }, "More surprised"), stripKey),
    h("div", { class: "tokens" }, stripPane.element),
  );

  /** It compares the first two models that are switched on. */
  function showStrip({ strips }: Reading): void {
    const shown = (strip = strips.find(({ names }) => names.every((name) => switches.isOn(name))));
    stripRow.hidden = !shown;
    stripPane.set(shown ? stripItems(shown) : []);
    const sample = (name: string, side: number) =>
      h("span", { class: "sample", style: shown?.key[side] }, shortName(name));
    refill(stripKey, shown?.names.map(sample));
  }

  function listenerFor(name: string): ItemListener {
    return {
      hover(item, anchor) {
        const row = rowOf(name);
        hover(item?.span ?? null, anchor, row && item ? describe(row, item) : []);
      },
      select(item) {
        const row = rowOf(name);
        text.select(row, item);
        const id = item?.tokens.map((token) => row?.ids[token] ?? -1).find((id) => id >= 0);
        if (id !== undefined) fill(text.explanation.action, picked?.(name, id) ?? null);
      },
    };
  }

  function viewOf(name: string): RowView {
    let view = views.get(name);
    if (!view) {
      const pane = new Pane("flow", `Tokens of ${name}`, listenerFor(name), host.signal);
      text.scrolling.follow(pane);
      view = new RowView(name, switches.control(name), pane, (at) =>
        text.scrolling.reveal(at, true),
      );
      views.set(name, view);
      list.append(view.element);
    }
    return view;
  }

  function read(reading: Reading): void {
    rows = reading.rows.filter(succeeded).filter((row) => switches.isOn(row.name));
    const groups = new Map(rows.map((row) => [row, groupsOf(row)]));
    const isUnshared = unsharedBoundaries([...groups]);
    for (const row of reading.rows) {
      const view = viewOf(row.name);
      if (!switches.isOn(row.name)) view.showNothing(false);
      else if (!succeeded(row)) view.showNothing(true, row.error);
      else {
        const items = itemsOf(row, groups.get(row) ?? [], (group) => isUnshared(row, group));
        view.show(row, items, rows);
      }
    }
    showStrip(reading);
    refill(
      key,
      build(reading.legend),
      h(
        "span",
        {},
        h("span", { class: "noted disputed" }, h("span", { class: "sample token" }, "split")),
        " where another does not",
      ),
      legend(rows),
      h("span", {}, countKey([...groups.values()].flat())),
    );
  }

  const footer = h("div", { class: "bar footer" }, key, text.specialSwitch.element);
  root.append(text.editor.element, text.remark, list, stripRow, footer, text.explanation.element);
  text.scrolling.follow(stripPane);
  switches.watch(() => text.redraw());
  text.open();
  return { element: root, refresh: () => text.refresh() };
}

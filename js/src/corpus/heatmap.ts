/** Groups against tokenizers. */
import { keepScroll, shortName } from "../shared/controls";
import { fill, h } from "../shared/dom";
import { integer } from "../shared/format";
import { bound, type Host } from "../shared/host";
import type { CorpusState, Groups, HeatCell, Lister, Measure, TokenizerData } from "./data";
import { rove } from "./parts";

const MOST_TIES = 2;
const LABELS = -1;

/** By group, then tokenizer. */
type Values = (number | null)[][];

/** The rows as `order` has them. Those with no figure come last. */
function ordered({ ranks }: Measure, values: Values, order: CorpusState["_order"]): number[] {
  const places = [...ranks.keys()];
  if (!order) return places;
  const [column, sign] = [order[0], order[1] ? -1 : 1];
  const figure = (at: number) => (column === LABELS ? ranks[at] : values[at][column]);
  const key = (at: number) => sign * (figure(at) ?? sign * Infinity);
  return places.sort((a, b) => key(a) - key(b) || 0);
}

/** By tokenizer, its highest figure, or null if that singles nothing out. */
function highest(values: Values): (number | null)[] {
  return values[0].map((_, tokenizer) => {
    const column = values.flatMap((row) => row[tokenizer] ?? []);
    const peak = Math.max(...column);
    const ties = column.filter((value) => value === peak).length;
    return ties < column.length && ties <= MOST_TIES ? peak : null;
  });
}

export function heatmapPanel(
  groups: Groups,
  tokenizers: TokenizerData[],
  lister: Lister,
  { traits, signal }: Host<CorpusState>,
): HTMLElement {
  const { measures } = groups;
  const named = (name: string) => measures.find(({ key }) => key === name);
  const choices = measures.map(({ key, label, title }) =>
    h("button", { title, onclick: () => change({ _measure: key }) }, label),
  );
  const rest = h("div", { class: "muted" });
  const legend = h("span", { class: "muted" });
  const body = h("tbody");
  const heads = ["Group", ...tokenizers.map(({ name }) => name)].map((name, index) =>
    h(
      "th",
      { scope: "col" },
      h("button", { title: "Sort", onclick: () => sortBy(index - 1) }, shortName(name)),
    ),
  );

  function change(changes: Partial<CorpusState>): void {
    traits.set(changes);
    draw();
  }

  /** Figures fall first and labels rise first; a third click undoes it. */
  function sortBy(column: number): void {
    const [sorted, descending] = traits.get("_order") ?? [];
    const first = column !== LABELS;
    if (sorted !== column) change({ _order: [column, first], _heatmap_top: 0 });
    else change({ _order: descending === first ? [column, !first] : null, _heatmap_top: 0 });
    restoreScroll();
  }

  function draw(): void {
    const measure = named(traits.get("_measure")) ?? named(groups.usual) ?? measures[0];
    const values = measure.rows.map(([, ...cells]) => cells.map(({ value }) => value));
    const showsLoss = measure.key === "lost_rate";
    const peaks = highest(values);
    const top = values.flat().reduce<number>((most, value) => Math.max(most, value ?? 0), 2);

    function cell(group: number, tokenizer: number): HTMLElement {
      const row = measure.rows[group];
      const { value, text, note, interval, isLoss, lists } = row[tokenizer + 1] as HeatCell;
      const heat = showsLoss
        ? 0.7 * Math.sqrt(isLoss ? (value ?? 0) : 0)
        : Math.log(Math.max(1, value ?? 1)) / Math.log(top);
      const name = `${row[0]}, ${tokenizers[tokenizer].name}: ${text}${note ? `, with ${note}` : ""}`;
      const [lost, word] = note?.split(/(?= )/) ?? [];
      return h(
        "button",
        {
          class: value !== null && value === peaks[tokenizer] && "corpus-peak",
          style: `--heat:${heat.toFixed(3)};--hue:var(${showsLoss ? "--loss" : "--accent"})`,
          "aria-label": name,
          "data-hint": interval ? `${name}\n${interval}` : name,
          ...lister({ tokenizer, kind: lists ?? measure.lists, key: measure.numbers[group] }),
        },
        note && h("small", { class: isLoss && "loss" }, lost, h("span", {}, word)),
        h("span", {}, text),
      );
    }

    const order = traits.get("_order");
    const isPeak = (group: number) =>
      values[group].some((value, at) => value !== null && value === peaks[at]);
    const shown = ordered(measure, values, order).filter(
      (group, row) => row < groups.drawn || isPeak(group),
    );
    const peaked = shown.length > groups.drawn ? ", and those with a ▲" : "";
    fill(
      rest,
      shown.length < groups.total &&
        `The first ${groups.drawn} of ${integer(groups.total)} groups in this order${peaked}. All are in stats.groups.`,
    );
    const cells = shown.map((group) => tokenizers.map((_, index) => cell(group, index)));
    rove(cells);
    const rows = shown.map((group, row) =>
      h(
        "tr",
        {},
        h("th", { scope: "row" }, shortName(measure.rows[group][0])),
        cells[row].map((button) => h("td", {}, button)),
      ),
    );
    fill(body, rows);
    fill(
      legend,
      h("bdi", {}, measure.title),
      peaks.some((peak) => peak !== null) && ". ▲ marks a tokenizer's highest.",
    );
    choices.forEach((choice, index) => (choice.ariaPressed = String(measures[index] === measure)));
    heads.forEach((head, index) => {
      head.ariaSort = order?.[0] !== index - 1 ? null : order[1] ? "descending" : "ascending";
    });
  }

  const table = h("table", {}, h("thead", {}, h("tr", {}, heads)), body);
  table.style.setProperty("--columns", String(tokenizers.length));
  const scroller = h("div", { class: "scroll corpus-heatmap" }, table);
  const restoreScroll = keepScroll(scroller, bound(traits, "_heatmap_top"), signal);
  traits.watch("_measure", draw);
  traits.watch("_order", draw);
  draw();
  return h(
    "div",
    {},
    h("div", { class: "bar" }, legend, h("div", { class: "push corpus-choices" }, choices)),
    scroller,
    rest,
  );
}

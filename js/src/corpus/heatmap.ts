/** Groups against tokenizers. */
import { keepScroll, shortName } from "../shared/controls";
import { fill, h } from "../shared/dom";
import { integer } from "../shared/format";
import { bound, type Host } from "../shared/host";
import type {
  CorpusState,
  Figure,
  Groups,
  HeatMeasure,
  Lister,
  Listing,
  TokenizerData,
} from "./data";
import { decimal, rove, share } from "./parts";

const MEASURES: Record<HeatMeasure, { label: string; meaning: string; kind: Listing["kind"] }> = {
  premium: { label: "Premium", meaning: "Tokens relative to", kind: "length" },
  fertility: { label: "Fertility", meaning: "Tokens per word", kind: "fertility" },
  floor: {
    label: "Floor",
    meaning: "The pre-tokenizer's pieces per word: no vocabulary gets fewer tokens",
    kind: "fertility",
  },
  lost_rate: { label: "Loss", meaning: "Characters dropped or unknown", kind: "loss" },
};
const MOST_TIES = 2;
const LABELS = -1;
const names = new Intl.Collator("en", { numeric: true });

/** The groups' numbers as `order` has them. Those with no figure come last. */
function ordered(groups: Groups, measure: HeatMeasure, order: CorpusState["_order"]): number[] {
  const numbers = groups.labels.map((_, group) => group);
  if (!order) return numbers;
  const [column, sign] = [order[0], order[1] ? -1 : 1];
  if (column === LABELS)
    return numbers.sort((a, b) => sign * names.compare(groups.labels[a], groups.labels[b]));
  const key = (group: number) => sign * (groups.figures[measure][group][column] ?? sign * Infinity);
  return numbers.sort((a, b) => key(a) - key(b) || 0);
}

/** By tokenizer, its highest figure, or null if that singles nothing out. */
function highest(values: Figure[][]): Figure[] {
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
  const offered = (Object.keys(MEASURES) as HeatMeasure[]).slice(groups.reference === null ? 1 : 0);
  // Costs mean little where most of the text is lost.
  const losses = groups.figures.lost_rate.flat();
  const isMostlyLost = losses.filter((lost) => (lost ?? 0) > 0.5).length > losses.length / 2;
  const measureShown = () =>
    offered.find((each) => each === traits.get("_measure")) ??
    (isMostlyLost ? "lost_rate" : offered[0]);
  const choices = offered.map((_measure) =>
    h("button", { onclick: () => change({ _measure }) }, MEASURES[_measure].label),
  );
  const legend = h("span", { class: "muted" });
  const body = h("tbody");
  const heads = ["Group", ...tokenizers.map(({ name }) => name)].map((name, index) =>
    h("th", { scope: "col" }, h("button", { onclick: () => sortBy(index - 1) }, shortName(name))),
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
    const measure = measureShown();
    const { kind, meaning } = MEASURES[measure];
    const values = groups.figures[measure];
    const isLoss = measure === "lost_rate";
    const peaks = highest(values);
    const top = Math.max(2, ...values.flat().map((value) => value ?? 0));

    function cell(group: number, tokenizer: number): HTMLElement {
      const value = values[group][tokenizer];
      const lost = groups.figures.lost_rate[group][tokenizer] ?? 0;
      const heat = isLoss
        ? 0.7 * Math.sqrt(lost)
        : Math.log(Math.max(1, value ?? 1)) / Math.log(top);
      const text = isLoss ? share(value) : decimal(value);
      const warn = lost > 0 && !isLoss;
      const title =
        `${groups.labels[group]}, ${tokenizers[tokenizer].name}: ${text}` +
        (warn ? `, with ${share(lost)} of the text lost` : "");
      return h(
        "button",
        {
          class: value !== null && value === peaks[tokenizer] && "corpus-peak",
          style: `--heat:${heat.toFixed(3)};--hue:var(${isLoss ? "--loss" : "--accent"})`,
          title,
          "aria-label": title,
          ...lister({ tokenizer, kind, key: group }),
        },
        warn && h("small", {}, share(lost), h("span", {}, " lost")),
        h("span", {}, text),
      );
    }

    const order = traits.get("_order");
    const shown = ordered(groups, measure, order);
    const cells = shown.map((group) => tokenizers.map((_, index) => cell(group, index)));
    rove(cells);
    const rows = shown.map((group, row) =>
      h(
        "tr",
        {},
        h("th", { scope: "row" }, shortName(groups.labels[group])),
        cells[row].map((button) => h("td", {}, button)),
      ),
    );
    fill(body, rows);
    fill(
      legend,
      meaning,
      measure === "premium" && [" ", h("bdi", {}, groups.reference)],
      peaks.some((peak) => peak !== null) && ". ▲ marks a tokenizer's highest.",
    );
    choices.forEach((choice, index) => (choice.ariaPressed = String(offered[index] === measure)));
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
  const shown = groups.labels.length;
  const rest = `The first ${shown} of ${integer(groups.total)} groups. All are in stats.groups.`;
  return h(
    "div",
    {},
    h("div", { class: "bar" }, legend, h("div", { class: "push corpus-choices" }, choices)),
    scroller,
    shown < groups.total && h("div", { class: "muted" }, rest),
  );
}

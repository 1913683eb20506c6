/** Each group's tokens at the handle, against those at the full size. Also the legend. */
import { shortName } from "../shared/controls";
import { fill, h } from "../shared/dom";
import { integer, percent } from "../shared/format";
import type { Binding } from "../shared/host";
import type { Chart } from "./data";
import { colourOf } from "./plot";

function growth(tokens: number, atFullSize: number): string {
  if (tokens === atFullSize) return "same";
  const ratio = tokens / atFullSize;
  if (ratio >= 2) return `${ratio.toFixed(ratio < 10 ? 2 : 1)} ×`;
  return `${ratio < 1 ? "−" : "+"}${percent(Math.abs(ratio - 1))}`;
}

export function totalsTable(
  { labels, lines }: Chart,
  marked: Binding<number | null>,
  mark: (group: number | null) => void,
) {
  const isGrouped = labels.length > 1;
  const rows = labels.map((label, group) => {
    const name = [h("span", { class: "size-swatch", style: colourOf(group) }), shortName(label)];
    const onclick = () => choose(marked.get() === group ? null : group);
    const key = h(
      isGrouped ? "button" : "span",
      { class: "size-key", ...(isGrouped && { onclick }) },
      name,
    );
    const [tokens, change] = [h("td", { class: "number" }), h("td", { class: "number" })];
    const hover = { onpointerenter: () => mark(group), onpointerleave: () => mark(marked.get()) };
    return { key, tokens, change, element: h("tr", hover, h("td", {}, key), tokens, change) };
  });

  function choose(group: number | null): void {
    marked.set(group);
    showMarked();
  }

  function showMarked(): void {
    if (isGrouped)
      rows.forEach(({ key }, group) => (key.ariaPressed = `${group === marked.get()}`));
    mark(marked.get());
  }

  marked.watch(showMarked);
  showMarked();
  const numbers = ["Tokens", "vs. full size"].map((title) => h("th", { class: "number" }, title));
  const head = h("thead", {}, h("tr", {}, h("th", {}, isGrouped && "Group"), numbers));
  const body = h(
    "tbody",
    {},
    rows.map(({ element }) => element),
  );
  return {
    element: h("div", { class: "size-totals scroll" }, h("table", { class: "data" }, head, body)),
    /** Null while they are not known. */
    show(totals: number[] | null): void {
      rows.forEach(({ tokens, change }, group) => {
        fill(tokens, totals ? integer(totals[group]) : "–");
        fill(change, totals && growth(totals[group], lines[group].at(-1) ?? 0));
      });
    },
  };
}

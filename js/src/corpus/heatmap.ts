/** Groups against tokenizers. */
import { fill, h } from "../shared/dom";
import { integer } from "../shared/format";
import type { Groups, HeatMeasure, Lister, Listing, TokenizerData } from "./data";
import { decimal, rove, share } from "./parts";

const MEASURES: Record<HeatMeasure, { label: string; kind: Listing["kind"]; worst: string }> = {
  premium: { label: "Premium", kind: "length", worst: "longest documents" },
  fertility: { label: "Fertility", kind: "fertility", worst: "most tokens per word" },
  lost_rate: { label: "Loss", kind: "loss", worst: "most text lost" },
};

export function heatmapPanel(groups: Groups, tokenizers: TokenizerData[], lister: Lister) {
  const meanings: Record<HeatMeasure, string> = {
    premium: `Tokens relative to ${groups.reference}`,
    fertility: "Tokens per word",
    lost_rate: "Characters dropped or unknown",
  };
  const offered = (Object.keys(MEASURES) as HeatMeasure[]).slice(groups.reference === null ? 1 : 0);
  const choices = offered.map((measure) =>
    h("button", { onclick: () => draw(measure) }, MEASURES[measure].label),
  );
  const legend = h("span", { class: "muted" });
  const body = h("tbody");

  function draw(measure: HeatMeasure): void {
    const { kind, worst } = MEASURES[measure];
    const values = groups.figures[measure];
    const isLoss = measure === "lost_rate";
    const top = Math.max(2, ...values.flat().map((value) => value ?? 0));

    function cell(group: number, tokenizer: number): HTMLElement {
      const value = values[group][tokenizer];
      const lost = groups.figures.lost_rate[group][tokenizer] ?? 0;
      const heat = isLoss
        ? 0.7 * Math.sqrt(lost)
        : Math.log(Math.max(1, value ?? 1)) / Math.log(top);
      const text = isLoss ? share(value) : decimal(value);
      const subject = `${groups.labels[group]}, ${tokenizers[tokenizer].name}`;
      const warn = lost > 0 && !isLoss;
      const title = `${subject}: ${text}${warn ? `, with ${share(lost)} of the text lost` : ""}`;
      return h(
        "button",
        {
          ...lister({ tokenizer, kind, key: group }, `${subject}: ${worst}`),
          style: `--heat:${heat.toFixed(3)};--hue:var(${isLoss ? "--loss" : "--accent"})`,
          title,
          "aria-label": title,
        },
        warn && h("small", {}, h("span", {}, `${share(lost)} lost`)),
        text,
      );
    }

    const cells = groups.labels.map((_, group) => tokenizers.map((_, index) => cell(group, index)));
    rove(cells);
    const rows = cells.map((row, group) =>
      h(
        "tr",
        {},
        h("th", { scope: "row", title: groups.labels[group] }, h("bdi", {}, groups.labels[group])),
        row.map((button) => h("td", {}, button)),
      ),
    );
    fill(body, rows);
    fill(legend, meanings[measure]);
    choices.forEach((choice, index) => (choice.ariaPressed = String(offered[index] === measure)));
  }

  // Costs mean little where most of the text is lost.
  const losses = groups.figures.lost_rate.flat();
  const mostlyLost = losses.filter((lost) => (lost ?? 0) > 0.5).length > losses.length / 2;
  draw(mostlyLost ? "lost_rate" : offered[0]);
  const names = tokenizers.map(({ name }) => h("th", { scope: "col", title: name }, name));
  const table = h("table", {}, h("thead", {}, h("tr", {}, h("td"), names)), body);
  table.style.setProperty("--columns", String(tokenizers.length));
  const shown = groups.labels.length;
  const rest = `The first ${shown} of ${integer(groups.total)} groups. All are in stats.groups.`;
  return h(
    "div",
    {},
    h("div", { class: "bar" }, legend, h("div", { class: "push corpus-choices" }, choices)),
    h("div", { class: "scroll corpus-heatmap" }, table),
    shown < groups.total && h("div", { class: "muted" }, rest),
  );
}

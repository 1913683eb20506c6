/** Formats and controls that the panels share. */
import type { Badge, Flag } from "../shared/badges";
import { shortName } from "../shared/controls";
import { h } from "../shared/dom";
import { integer, percent, plural } from "../shared/format";
import type { Figure } from "./data";

const tinyShares = new Intl.NumberFormat("en-US", {
  style: "percent",
  maximumSignificantDigits: 2,
});

export function decimal(value: Figure): string {
  return value === null ? "–" : value < 100 ? value.toFixed(2) : integer(Math.round(value));
}

/** A tiny share keeps two digits: one in a million is not one in a thousand. */
export function share(value: Figure): string {
  if (value === null) return "–";
  return value > 0 && value < 0.001 ? tinyShares.format(value) : percent(value);
}

export function tokenizerName(name: string, flags: Flag[], badge?: Badge | null): HTMLElement {
  return h(
    "span",
    { class: "corpus-name" },
    shortName(name),
    flags.map(({ text, meaning, severity }) =>
      h("span", { class: `corpus-flag ${severity}`, title: meaning }, text),
    ),
    badge && h("span", { class: "corpus-flag best", title: badge.meaning }, badge.text),
  );
}

/** A line of Python, which one click selects. */
export function codeLine(code: string): HTMLElement {
  return h("code", { class: "corpus-code", dir: "ltr" }, code);
}

/** The lengths in a bin of the histogram. */
export function binName(binEnds: number[], bin: number): string {
  const from = bin ? binEnds[bin - 1] + 1 : 0;
  return `${from < binEnds[bin] ? `${integer(from)} to ` : ""}${plural(binEnds[bin], "token")}`;
}

/** Makes `rows` of buttons one tab stop, inside which the arrow keys move. */
export function rove(rows: HTMLElement[][]): void {
  const filled = rows
    .map((row) => row.filter((button) => !button.matches(":disabled")))
    .filter((row) => row.length);
  let stop = filled[0]?.[0];
  filled.forEach((buttons, row) =>
    buttons.forEach((button, column) => {
      button.tabIndex = button === stop ? 0 : -1;
      button.addEventListener("focus", () => {
        stop.tabIndex = -1;
        (stop = button).tabIndex = 0;
      });
      button.addEventListener("keydown", (event) => {
        const down = Number(event.key === "ArrowDown") - Number(event.key === "ArrowUp");
        const right = Number(event.key === "ArrowRight") - Number(event.key === "ArrowLeft");
        if (!down && !right) return;
        event.preventDefault();
        const target = filled[row + down];
        target?.[Math.min(column + right, target.length - 1)]?.focus();
      });
    }),
  );
}

/** Formats and controls that the panels share. */
import type { Badge, Flag } from "../shared/badges";
import { shortName, tooltip } from "../shared/controls";
import { h } from "../shared/dom";
import { integer, percent, plural } from "../shared/format";

const tinyShares = new Intl.NumberFormat("en-US", {
  style: "percent",
  maximumSignificantDigits: 2,
});

/** For what a dragged limit cuts. As `share` in `widgets/corpus/summary.py`. */
export function share(value: number): string {
  return value > 0 && value < 0.001 ? tinyShares.format(value) : percent(value);
}

/** Shows the `data-hint` of whatever the pointer or the focus is on. */
export function showHints(root: HTMLElement): void {
  const tip = tooltip(root);
  function show({ target }: Event): void {
    const hinted = (target as Element).closest<HTMLElement>("[data-hint]");
    const lines = hinted?.dataset.hint?.split("\n").map((line) => h("div", { dir: "auto" }, line));
    if (hinted && lines) tip.show(hinted.getBoundingClientRect(), lines);
    else tip.hide();
  }
  root.addEventListener("pointerover", show);
  root.addEventListener("keyup", show);
  for (const ending of ["pointerleave", "focusout", "click"])
    root.addEventListener(ending, tip.hide);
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

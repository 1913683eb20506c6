/** Small pieces that the panels share. */
import { h } from "../shared/dom";
import { percent } from "../shared/format";
import type { Figure } from "./data";

export function decimal(value: Figure): string {
  return value === null ? "–" : value.toFixed(value < 100 ? 2 : 0);
}

export function share(value: Figure): string {
  return value === null ? "–" : percent(value);
}

export function tokenizerName(name: string, lossy: boolean): HTMLElement {
  return h(
    "span",
    { class: "corpus-name" },
    h("bdi", { title: name }, name),
    lossy &&
      h("span", { class: "corpus-flag", title: "It drops text or makes it unknown" }, "lossy"),
  );
}

/** Makes `rows` of buttons one tab stop, inside which the arrow keys move. */
export function rove(rows: HTMLElement[][]): void {
  const filled = rows.filter((row) => row.length);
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

/** One tokenizer's row: its switch, its cost beside its loss, and its tokens. */
import { toggle } from "../shared/controls";
import { fill, h } from "../shared/dom";
import { integer, plural } from "../shared/format";
import { tokenChip } from "../text/chips";
import { Pane, type PieceListener } from "../text/pane";
import { lost, type Row } from "../text/rows";
import type { Piece } from "../text/strip";

export interface Standing {
  /** The greatest token count among the rows that are on. */
  most: number;
  /** Set for the cheapest rows that lose nothing. */
  badge: string | null;
}

export class RowView {
  readonly element: HTMLElement;
  readonly pane: Pane;
  private counts = h("div", { class: "counts" });
  private error = h("div", { class: "loss", hidden: true });

  constructor(
    name: string,
    listener: PieceListener,
    turn: (on: boolean) => void,
    signal: AbortSignal,
  ) {
    this.pane = new Pane("flow", `Tokens of ${name}`, listener, signal);
    const { element: label } = toggle(h("bdi", { class: "title", title: name }, name), true, turn);
    this.element = h(
      "div",
      { class: "row", "data-name": name },
      h("div", { class: "cost" }, label, this.counts),
      h("div", { class: "tokens" }, this.pane.element, this.error),
    );
  }

  show(row: Row, pieces: Piece[], { most, badge }: Standing): void {
    const { tokens, overhead } = row.counts;
    const loss = lost(row.counts);
    const share = (count: number) => `width:${(100 * count) / (most || 1)}%`;
    this.reset(true, "");
    fill(
      this.counts,
      h("b", {}, plural(tokens, "token")),
      h(
        "div",
        { class: `meter${loss ? " lossy" : badge ? " best" : ""}` },
        h("div", { style: share(tokens - (overhead ?? 0)) }),
        overhead !== null && h("div", { class: "overhead", style: share(overhead) }),
      ),
      h(
        "div",
        { class: "remarks" },
        loss > 0 && h("span", { class: "loss" }, `${plural(loss, "character")} lost`),
        badge && h("span", { class: "badge" }, badge),
        overhead !== null && h("span", { class: "muted" }, `${integer(overhead)} template`),
      ),
    );
    // A template's tokens have no characters to be drawn over, so they stand at the ends.
    const added = row.spans.flatMap((span, token) => (span ? [] : token));
    const leading = added.filter((token, index) => token === index);
    const chips = added.map((token) => tokenChip(row, token));
    this.pane.set([...chips.slice(0, leading.length), ...pieces, ...chips.slice(leading.length)]);
  }

  showNothing(isOn: boolean, error = ""): void {
    this.reset(isOn, error);
    fill(this.counts);
    this.pane.set([]);
  }

  private reset(isOn: boolean, error: string): void {
    this.element.classList.toggle("off", !isOn);
    this.pane.element.hidden = !isOn || error !== "";
    this.error.hidden = !error;
    this.error.textContent = error;
  }
}

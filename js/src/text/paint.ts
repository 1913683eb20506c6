/** Looks as pieces of a pane. */
import { h } from "../shared/dom";
import type { Look } from "./looks";
import type { Piece } from "./strip";

export function pieceOf({ span, tokens, dress, note, runs }: Look): Piece {
  const content = runs.map((run) => `${run.class}|${run.text}`).join("|");
  return {
    span,
    tokens,
    key: `${dress.class}${dress.style} ${note?.class} ${tokens.length} ${content}`,
    draw() {
      const marked = runs.map((run) =>
        run.class ? h("span", { class: run.class }, run.text) : run.text,
      );
      const element = h("span", { ...dress }, marked);
      return note ? h("span", { ...note }, element) : element;
    },
  };
}

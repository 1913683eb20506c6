/** For conversations: the split of the tokens, and what a limit does to the answers. */
import type { CompareState } from "../compare/view";
import { fill, h, type Child } from "../shared/dom";
import { integer } from "../shared/format";
import type { Traits } from "../shared/host";
import type { ChatData, Entry, Lister } from "./data";
import { share } from "./parts";

const PARTS = { assistant: "Assistant", content: "Other content", overhead: "Template" };
const LISTED = 8;

export function splitMeter({ split }: ChatData, width: number): HTMLElement {
  const parts = Object.entries(PARTS).map(([part, label]) => {
    const tokens = split[part as keyof typeof PARTS];
    const title = `${label}: ${integer(tokens)}`;
    return h("i", { class: `corpus-part-${part}`, style: `flex-grow:${tokens}`, title });
  });
  return h("div", { class: "corpus-split", style: `width:${100 * width}%` }, parts);
}

/** The meter's key, for the heading of the column with that part. */
export function swatch(column: string): Child {
  return column in PARTS && h("i", { class: `corpus-swatch corpus-part-${column}` });
}

function sum(values: number[], weights: number[], of: (value: number) => number): number {
  return values.reduce((total, value, index) => total + of(value) * weights[index], 0);
}

export function unansweredCount(chat: ChatData, limit: number): number {
  return sum(chat.depths, chat.conversations, (depth) => Number(depth > limit));
}

export function answersReadout(chat: ChatData, tokenizer: number, lister: Lister) {
  const button = h("button", {
    class: "corpus-link loss",
    ...lister({ tokenizer, kind: "unanswered", key: null }),
  });
  const cut = h("div");
  const element = h("div", { class: "corpus-answers" }, cut, button);
  const beyond = (limit: number) => sum(chat.edges, chat.steps, (at) => Math.max(0, at - limit));
  const all = sum(chat.depths, chat.conversations, () => 1);

  function showLimit(limit: number): void {
    const unanswered = unansweredCount(chat, limit);
    const count = h("span", { class: "corpus-minor" }, ` (${integer(unanswered)})`);
    button.hidden = !unanswered;
    fill(button, h("b", {}, share(unanswered / all)), " left with no answer", count);
    const lost = beyond(limit);
    fill(cut, lost > 0 && [h("b", {}, share(lost / beyond(0))), " of assistant tokens cut"]);
  }
  return { element, showLimit };
}

/** A comparison's traits, but with the corpus view's limit. `follow` gets what redraws the cut. */
export function withCut(
  traits: Traits<CompareState>,
  limit: () => number,
  follow: (move: () => void) => void,
): Traits<CompareState> {
  return {
    ...traits,
    get: (name) => (name === "_limit" ? (limit() as never) : traits.get(name)),
    watch: (name, listener) =>
      name === "_limit" ? follow(listener) : traits.watch(name, listener),
  };
}

/** Of a list by rising depth, those that a limit leaves with no answer, the nearest first. */
export function unansweredAt(entries: Entry[], limit: number): Entry[] {
  return entries.filter(({ depth }) => (depth ?? 0) > limit).slice(0, LISTED);
}

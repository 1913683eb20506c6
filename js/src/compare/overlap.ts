/** The third tab: how much of each vocabulary the others have, down to the tokens. */
import { needs, shortName } from "../shared/controls";
import { fill, h, type Child } from "../shared/dom";
import { integer, percent } from "../shared/format";
import { latest, type Host } from "../shared/host";
import { listingPane, sideTitle } from "./listing";
import { SIDES, type CompareState, type Listing, type Pair, type Picked } from "./state";
import type { Switches } from "./switches";

export interface Overlap {
  names: string[];
  /** The diagonal has the sizes. */
  common: number[][];
}

/** Counts in the order of `SIDES`. The first row, with no script, is the total. */
export type Scripts = [script: string | null, counts: number[]][];

const CAPTION =
  "The share of each row's tokens that the column has too, matched by meaning. Choose a pair.";

export function overlapTab(host: Host<CompareState>, switches: Switches, picked?: Picked) {
  const waiting = h("span", { class: "muted" }, "Matching tokens…");
  const matrix = h("div", { class: "scroll matrix" }, waiting);
  const scripts = h("div", { class: "scroll scripts" });
  const listing = listingPane(host, open, picked);
  const root = h(
    "div",
    {},
    h("div", { class: "muted" }, CAPTION),
    matrix,
    h("div", { class: "pair" }, scripts, listing.element),
  );
  const choices = new WeakMap<Element, Partial<Listing>>();
  let splitPair = "";

  /** The list that is open, unless one of its tokenizers is switched off. */
  function current(): Listing | null {
    const chosen = host.traits.get("_listing");
    return chosen && switches.isOn(chosen.a) && switches.isOn(chosen.b) ? chosen : null;
  }

  function open(wanted: Listing): void {
    host.traits.set({ _listing: wanted });
    show();
  }

  function choice(part: Pair & Partial<Listing>, attributes: object, label: Child): HTMLElement {
    const wanted: Listing = { side: "both", script: null, query: "", offset: 0, ...part };
    const availability = needs(host.can("compare.tokens", wanted));
    const button = h("button", { ...attributes, ...availability }, label);
    button.onclick = () => open(wanted);
    choices.set(button, part);
    return button;
  }

  function markChoices(): void {
    const chosen = current();
    for (const button of root.querySelectorAll("td button")) {
      const part = Object.entries(choices.get(button) ?? {}) as [keyof Listing, unknown][];
      button.ariaPressed = String(part.every(([key, value]) => chosen?.[key] === value));
    }
  }

  const split = latest(host, "compare.scripts", (rows: Scripts, pair: Pair) => {
    if (JSON.stringify(pair) !== splitPair) return;
    const cell = (script: string | null, count: number, side: Listing["side"]) => {
      const button = choice({ ...pair, side, script }, { disabled: !count }, integer(count));
      return h("td", { class: "number" }, button);
    };
    const header = SIDES.map((side) => h("th", { class: "number" }, sideTitle(pair, side)));
    const body = rows.map(([script, counts]) =>
      h(
        "tr",
        {},
        h("th", {}, script ?? "All scripts"),
        SIDES.map((side, index) => cell(script, counts[index], side)),
      ),
    );
    fill(scripts, h("table", { class: "data" }, h("tr", {}, h("th"), header), body));
    markChoices();
  });

  function show(): void {
    const chosen = current();
    const pair = chosen && { a: chosen.a, b: chosen.b };
    if (JSON.stringify(pair) !== splitPair) {
      splitPair = JSON.stringify(pair);
      fill(scripts, pair && h("span", { class: "muted" }, "Sorting by script…"));
      if (pair) split(pair);
    }
    listing.show(chosen);
    markChoices();
  }

  function draw({ names, common }: Overlap): void {
    const on = [...names.keys()].filter((index) => switches.isOn(names[index]));
    const cell = (a: number, b: number) => {
      if (a === b) return h("td", { class: "muted" }, integer(common[a][a]));
      const share = common[a][b] / (common[a][a] || 1);
      const style = `--share:${Math.round(share * 45)}%`;
      const label = [h("b", {}, percent(share)), " ", h("small", {}, integer(common[a][b]))];
      return h("td", {}, choice({ a: names[a], b: names[b] }, { style }, label));
    };
    const heading = (index: number) => h("th", { class: "name" }, shortName(names[index]));
    const rows = on.map((a) =>
      h(
        "tr",
        {},
        heading(a),
        on.map((b) => cell(a, b)),
      ),
    );
    const table = h("table", {}, h("tr", {}, h("th"), on.map(heading)), rows);
    fill(matrix, table);
    show();
  }

  latest(host, "compare.overlap", (overlap: Overlap) => {
    root.prepend(switches.bar(overlap.names));
    draw(overlap);
    switches.watch(() => draw(overlap));
    host.traits.watch("_listing", show);
  })({});
  return root;
}

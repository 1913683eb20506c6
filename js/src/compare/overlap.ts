/** The third tab: how much of each vocabulary the others have, down to the tokens. */
import { fill, h, type Child } from "../shared/dom";
import { integer, percent } from "../shared/format";
import { latest, type Host } from "../shared/host";
import { visible } from "../shared/visible";
import type { Switches } from "./switches";

interface Overlap {
  names: string[];
  sizes: number[];
  common: number[][];
}

const SIDES = ["a", "both", "b"] as const;

interface Pair {
  a: string;
  b: string;
}

interface Listing extends Pair {
  side: (typeof SIDES)[number];
  script: string | null;
  offset: number;
}

/** Counts in the order of `SIDES`. The first row, with no script, is the total. */
type Scripts = [script: string | null, counts: number[]][];

interface Tokens {
  total: number;
  tokens: [text: string, hasBytes: boolean, ids: string][];
}

function choice(group: Element, attributes: object, label: Child, chosen: () => void): HTMLElement {
  const button = h("button", { ...attributes, "aria-pressed": false }, label);
  button.onclick = () => {
    for (const other of group.querySelectorAll("button"))
      other.ariaPressed = String(other === button);
    chosen();
  };
  return button;
}

function sideTitle({ a, b }: Pair, side: Listing["side"]): Child {
  return side === "both" ? "in both" : ["only in ", h("bdi", {}, side === "a" ? a : b)];
}

export function overlapTab(host: Omit<Host, "traits">, switches: Switches): HTMLElement {
  const matrix = h(
    "div",
    { class: "scroll matrix" },
    h("span", { class: "muted" }, "Matching tokens…"),
  );
  const scripts = h("div", { class: "scroll scripts" });
  const listing = h("div", { class: "listing" });

  const list = latest(host, "compare.tokens", ({ total, tokens }: Tokens, params: Listing) => {
    const { offset, script, side } = params;
    const end = offset + tokens.length;
    const chips = tokens.map(([text, hasBytes, ids]) =>
      h("span", { class: "chip" }, h("bdi", {}, visible(text, hasBytes)), h("small", {}, ids)),
    );
    const next = () => list({ ...params, offset: end < total ? end : 0 });
    const hadFocus = listing.matches(":focus-within");
    const more = h("button", { class: "push", onclick: next }, end < total ? "Next" : "First");
    fill(
      listing,
      h(
        "div",
        { class: "bar" },
        h("span", { class: "title" }, script ?? "All scripts", ", ", sideTitle(params, side)),
        h(
          "span",
          { class: "muted" },
          `${integer(Math.min(offset + 1, end))}–${integer(end)} of ${integer(total)}`,
        ),
        tokens.length < total && more,
      ),
      h("div", { class: "scroll" }, chips),
    );
    if (hadFocus) more.focus();
  });

  const split = latest(host, "compare.scripts", (rows: Scripts, pair: Pair) => {
    const cell = (script: string | null, count: number, side: Listing["side"]) => {
      const open = () => list({ ...pair, side, script, offset: 0 });
      return h(
        "td",
        { class: "number" },
        choice(scripts, { disabled: !count }, integer(count), open),
      );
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
    fill(listing);
    if (host.live) scripts.querySelectorAll("button")[SIDES.indexOf("both")].click();
  });

  function draw({ names, sizes, common }: Overlap): void {
    const on = [...names.keys()].filter((index) => switches.isOn(names[index]));
    const cell = (a: number, b: number) => {
      if (a === b) return h("td", { class: "muted" }, integer(sizes[a]));
      const share = common[a][b] / (sizes[a] || 1);
      const style = `--share:${Math.round(share * 45)}%`;
      const label = [h("b", {}, percent(share)), " ", h("small", {}, integer(common[a][b]))];
      return h(
        "td",
        {},
        choice(matrix, { style }, label, () => split({ a: names[a], b: names[b] })),
      );
    };
    const heading = (index: number) => h("th", { class: "name" }, h("bdi", {}, names[index]));
    const rows = on.map((a) =>
      h(
        "tr",
        {},
        heading(a),
        on.map((b) => cell(a, b)),
      ),
    );
    fill(
      matrix,
      h(
        "div",
        { class: "muted" },
        "The share of each row's tokens that the column has too, matched by meaning. Choose a pair.",
      ),
      h("table", {}, h("tr", {}, h("th"), on.map(heading)), rows),
    );
  }

  latest(host, "compare.overlap", (overlap: Overlap) => {
    draw(overlap);
    switches.watch(() => draw(overlap));
  })({});
  return h("div", {}, matrix, h("div", { class: "pair" }, scripts, listing));
}

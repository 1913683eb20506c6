/** The third tab: how much of each vocabulary the others have, down to the tokens. */
import { needs, shortName } from "../shared/controls";
import { fill, h, type Child } from "../shared/dom";
import { integer } from "../shared/format";
import { latest, type Host } from "../shared/host";
import type { Cell } from "../shared/table";
import { visible } from "../shared/visible";
import {
  SIDES,
  type CompareState,
  type Listing,
  type Pair,
  type Picked,
  type Switches,
} from "./state";

// As in `widgets/compare/requests.py`.
export const PAGE = 200;

export type Token = [
  text: string,
  hasBytes: boolean,
  idA: number | null,
  idB: number | null,
  storedA: string | null,
  storedB: string | null,
];

export interface Page {
  total: number;
  tokens: Token[];
}

function sideTitle({ a, b }: Pair, side: Listing["side"]): Child {
  return side === "both" ? "in both" : ["only in ", shortName(side === "a" ? a : b)];
}

function chipOf([text, hasBytes, idA, idB]: Token, { a, b }: Pair, picked?: Picked): Child {
  const ids = [idA, idB];
  const known = [a, b].flatMap((name, index) =>
    ids[index] === null ? [] : { name, id: ids[index] },
  );
  const title = known.map(({ name, id }) => `id ${id} in ${name}`).join("\n");
  const onclick = picked && (() => picked(known[0].name, known[0].id));
  return h(
    picked ? "button" : "span",
    { class: "chip", title, onclick },
    h("bdi", {}, visible(text, hasBytes)),
    h("small", {}, known.map(({ id }) => id).join(" / ")),
  );
}

/** `open` is asked for another page or search, which then comes back through `show`. */
function listingPane(
  host: Omit<Host, "traits">,
  open: (listing: Listing) => void,
  picked?: Picked,
) {
  let current: Listing | null = null;
  const change = (changes: Partial<Listing>) => current && open({ ...current, ...changes });
  // The buttons turn the page that is drawn, however often they are pressed before the next comes.
  let drawnOffset = 0;
  const turner = (label: string, step: number) =>
    h("button", { onclick: () => change({ offset: drawnOffset + step }) }, label);
  const [previous, next] = [turner("Previous", -PAGE), turner("Next", PAGE)];
  const search = h("input", {
    type: "search",
    placeholder: "Text, id or /regex/",
    "aria-label": "Search these tokens",
    oninput: () => change({ query: search.value, offset: 0 }),
  });
  const heading = h("div", { class: "title" });
  const range = h("span", { class: "muted push" });
  const body = h("div");
  const element = h(
    "div",
    { class: "listing", hidden: true },
    heading,
    h("div", { class: "bar" }, search, range, previous, next),
    body,
  );

  function allow(control: HTMLButtonElement | HTMLInputElement, wanted: Listing | false): void {
    const { disabled = !wanted, title = "" } = needs(!wanted || host.can("compare.tokens", wanted));
    Object.assign(control, { disabled, title });
  }

  function draw({ total, tokens }: Page, listing: Listing): void {
    const { a, b, side, offset, query } = listing;
    const end = offset + tokens.length;
    drawnOffset = offset;
    range.textContent = total ? `${integer(offset + 1)}–${integer(end)} of ${integer(total)}` : "";
    allow(previous, offset > 0 && { ...listing, offset: offset - PAGE });
    allow(next, end < total && { ...listing, offset: end });
    const owners = side === "both" ? [shortName(a), " / ", shortName(b)] : shortName(listing[side]);
    const chips = tokens.map((token) => chipOf(token, listing, picked));
    fill(
      body,
      total
        ? [h("div", { class: "scroll" }, chips), h("div", { class: "muted" }, "Ids in ", owners)]
        : h("div", { class: "muted" }, query ? "No token here contains that." : "No tokens."),
    );
  }

  function withdraw(): void {
    fill(body);
    fill(range);
    previous.disabled = next.disabled = true;
  }

  const ask = latest(host, "compare.tokens", draw, withdraw);

  function show(listing: Listing | null): void {
    const list = (each: Listing | null) =>
      JSON.stringify([each?.a, each?.b, each?.side, each?.script]);
    if (list(listing) !== list(current)) withdraw();
    element.hidden = (current = listing) === null;
    if (!listing) return;
    fill(heading, listing.script ?? "All scripts", ", ", sideTitle(listing, listing.side));
    if (search.value !== listing.query) search.value = listing.query;
    // A saved search can always be cleared, and a box is not taken away while it is typed in.
    if (listing.query || search.matches(":focus"))
      Object.assign(search, { disabled: false, title: "" });
    else allow(search, { ...listing, query: " ", offset: 0 });
    ask(listing);
  }

  return { element, show };
}

export interface Overlap {
  names: string[];
  /** The diagonal has the sizes, and no share. */
  cells: (Cell & { share?: number })[][];
  caption: string;
}

/** Counts in the order of `SIDES`. The first row, with no script, is the total. */
export type Scripts = [script: string | null, counts: number[]][];

export function overlapTab(host: Host<CompareState>, switches: Switches, picked?: Picked) {
  const waiting = h("span", { class: "muted" }, "Matching tokens…");
  const about = h("div", { class: "muted" });
  const matrix = h("div", { class: "scroll matrix" }, waiting);
  const scripts = h("div", { class: "scroll scripts" });
  const listing = listingPane(host, open, picked);
  const root = h("div", {}, about, matrix, h("div", { class: "pair" }, scripts, listing.element));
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

  function draw({ names, cells, caption }: Overlap): void {
    fill(about, caption, " Choose a pair.");
    const on = [...names.keys()].filter((index) => switches.isOn(names[index]));
    const cell = (a: number, b: number) => {
      const { text, note, share } = cells[a][b];
      if (share === undefined) return h("td", { class: "muted" }, text);
      const style = `--share:${Math.round(share * 45)}%`;
      const label = [h("b", {}, text), " ", h("small", {}, note)];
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

/** The list of worst documents that a click opens, and the comparison of one of them. */
import { compareState, mountCompare } from "../compare/view";
import { needs } from "../shared/controls";
import { fill, h } from "../shared/dom";
import { integer } from "../shared/format";
import { bound, latest, nested, type Binding, type Host } from "../shared/host";
import { unansweredPlaces, withCut } from "./chats";
import { keyOf } from "./data";
import type { CorpusState, Entry, Lister, Listing, Opened, Overview } from "./data";
import { binName, rove } from "./parts";

/** What the view around a corpus wants to hear of. */
export interface CorpusListener {
  opened?(document: Opened): void;
  picked?(tokenizer: string, id: number): void;
}

const WORST = {
  fertility: "most tokens per word",
  loss: "most text lost",
  length: "longest documents",
};

function titleOf({ tokenizer, kind, key }: Listing, overview: Overview, limit: number): string {
  const { name, commonTokens, lostCharacters } = overview.tokenizers[tokenizer];
  const textIn = (items: typeof commonTokens) =>
    JSON.stringify(items.find((item) => item.key === key)?.text);
  if (kind === "unanswered") return `${name}: some with no answer in ${integer(limit)} tokens`;
  if (kind === "bin") return `${name}: longest of ${binName(overview.binEnds, key ?? 0)}`;
  if (kind === "token") return `${name}: kept documents with ${textIn(commonTokens)}`;
  if (kind === "character") return `${name}: documents that lose ${textIn(lostCharacters)}`;
  return `${key === null ? "" : `${overview.groups?.labels[key]}, `}${name}: ${WORST[kind]}`;
}

export function documentsPane(
  root: HTMLElement,
  host: Host<CorpusState>,
  overview: Overview,
  listener: CorpusListener,
): { pane: HTMLElement; lister: Lister; limit: Binding<number | null> } {
  const { traits } = host;
  const heading = h("bdi", { class: "title" });
  const list = h("div", { class: "corpus-list" });
  const comparison = h("div", { class: "corpus-comparison", hidden: true });
  const close = h("button", { class: "push", onclick: dismiss }, "Close");
  const pane = h(
    "section",
    { class: "corpus-documents", "aria-label": "Worst documents", hidden: true, onkeydown },
    h("div", { class: "bar" }, heading, close),
    list,
    comparison,
  );
  const waiting = () => h("div", { class: "muted" }, "Waiting for the kernel…");
  const opener = () => root.querySelector<HTMLElement>("[data-listing][aria-current]");
  const limit = () => traits.get("_limit") ?? overview.usualLimit;
  let moveCut: (() => void) | undefined;
  let entries: Entry[] | undefined;
  let mounted: AbortController | undefined;
  // A view that opens on its saved state leaves the focus and the scroll position alone.
  let wasClicked = false;
  host.signal.addEventListener("abort", () => mounted?.abort());

  function isWanted(listing: Listing): boolean {
    const wanted = traits.get("_listing");
    return wanted !== null && keyOf(wanted) === keyOf(listing);
  }

  function dismiss(): void {
    opener()?.focus();
    traits.set({ _listing: null, _place: null, _comparison: {} });
    showList();
  }

  function onkeydown({ key, target }: KeyboardEvent): void {
    if (key === "Escape" && !comparison.contains(target as Node)) dismiss();
  }

  function compare(opened: Opened, { place, ...listing }: Listing & { place: number }): void {
    if (!isWanted(listing) || place !== traits.get("_place")) return;
    const state = bound(traits, "_comparison");
    if (!("text" in state.get())) {
      state.set(opened.state);
      listener.opened?.(opened);
    }
    mounted?.abort();
    const { signal } = (mounted = new AbortController());
    const inner = h("div");
    fill(comparison, opened.note && h("div", { class: "muted" }, opened.note), inner);
    const inside = withCut(nested(state, compareState(""), signal), limit, (move) => {
      moveCut = () => signal.aborted || move();
    });
    mountCompare(inner, { ...host, signal, traits: inside }, listener.picked);
  }
  const askDocument = latest<Listing & { place: number; limit: number }, Opened>(
    host,
    "corpus.document",
    compare,
  );

  function showDocument(): void {
    const [listing, place] = [traits.get("_listing"), traits.get("_place")];
    mounted?.abort();
    list
      .querySelectorAll("button")
      .forEach((button) => (button.ariaPressed = String(button.value === String(place))));
    fill(comparison, host.live && waiting());
    comparison.hidden = !listing || place === null;
    if (listing && place !== null) askDocument({ ...listing, place, limit: limit() });
  }

  function entryButton(listing: Listing, entry: Entry, place: number): HTMLElement {
    function onclick(): void {
      traits.set({ _place: place, _comparison: {} });
      showDocument();
      comparison.scrollIntoView({ block: "nearest" });
    }
    const isHeld = host.can("corpus.document", { ...listing, place });
    return h(
      "button",
      { onclick, value: place, "aria-pressed": place === traits.get("_place"), ...needs(isHeld) },
      h("bdi", { class: "muted", title: entry.source }, entry.source),
      h("span", { dir: "auto" }, entry.preview),
      h(
        "span",
        { class: "number muted" },
        entry.lost && h("span", { class: "loss" }, `${entry.lost} · `),
        entry.figures,
        !isHeld && " · not saved",
      ),
    );
  }

  function drawList(listing: Listing): void {
    if (!entries) return;
    const [all, isByLimit] = [entries, listing.kind === "unanswered"];
    const places = isByLimit ? unansweredPlaces(all, limit()) : [...all.keys()];
    const buttons = places.map((place) => entryButton(listing, all[place], place));
    rove(buttons.map((button) => [button]));
    const none = isByLimit
      ? "This limit leaves every conversation some of its answer."
      : "None of the documents that were kept has it.";
    fill(list, buttons.length ? buttons : h("div", { class: "muted" }, none));
  }

  function followLimit(): void {
    moveCut?.();
    const listing = traits.get("_listing");
    if (listing?.kind !== "unanswered") return;
    fill(heading, titleOf(listing, overview, limit()));
    drawList(listing);
  }

  const askList = latest(host, "corpus.worst", (found: Entry[], listing: Listing) => {
    if (!isWanted(listing)) return;
    entries = found;
    drawList(listing);
    if (!wasClicked) return;
    (list.querySelector<HTMLElement>("button:enabled") ?? close).focus({ preventScroll: true });
    pane.scrollIntoView({ block: "nearest" });
  });

  function showList(): void {
    const listing = traits.get("_listing");
    for (const button of root.querySelectorAll<HTMLElement>("[data-listing]"))
      button.ariaCurrent = listing && button.dataset.listing === keyOf(listing) ? "true" : null;
    pane.hidden = !listing;
    entries = undefined;
    fill(heading, listing && titleOf(listing, overview, limit()));
    fill(list, host.live && waiting());
    showDocument();
    if (listing) askList(listing);
  }

  const lister: Lister = (listing) => ({
    "data-listing": keyOf(listing),
    ...(isWanted(listing) && { "aria-current": true }),
    ...needs(host.can("corpus.worst", listing)),
    onclick() {
      wasClicked = true;
      traits.set({ _listing: listing, _place: null, _comparison: {} });
      showList();
      pane.scrollIntoView({ block: "nearest" });
    },
  });
  traits.watch("_listing", showList);
  traits.watch("_place", showDocument);
  traits.watch("_limit", followLimit);
  showList();
  const chosen = bound(traits, "_limit");
  function set(value: number | null): void {
    chosen.set(value);
    followLimit();
  }
  return { pane, lister, limit: { ...chosen, set } };
}

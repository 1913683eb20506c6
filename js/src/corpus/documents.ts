/** The list of worst documents that a click opens, and the comparison of one of them. */
import { compareState, mountCompare } from "../compare/view";
import type { Picked } from "../compare/state";
import { needs } from "../shared/controls";
import { fill, h } from "../shared/dom";
import { integer, plural } from "../shared/format";
import { bound, latest, nested, type Binding, type Host } from "../shared/host";
import { sentence } from "../shared/sentence";
import { unansweredAt, unansweredCount, withCut } from "./chats";
import { LIMIT, keyOf } from "./data";
import type { CorpusState, DocumentList, Entry, Lister, Listing, Opened, Overview } from "./data";
import { rove } from "./parts";

/** What the view around a corpus wants to hear of. */
export interface CorpusListener {
  opened?(document: Opened): void;
  picked?: Picked;
}

export function documentsPane(
  root: HTMLElement,
  host: Host<CorpusState>,
  overview: Overview,
  listener: CorpusListener,
): { pane: HTMLElement; lister: Lister; limit: Binding<number | null> } {
  const { traits } = host;
  const heading = h("bdi", { class: "title" });
  const count = h("span", { class: "muted corpus-count" });
  const selection = h("div", { class: "corpus-selection corpus-advice" });
  const list = h("div", { class: "corpus-list" });
  const comparison = h("div", { class: "corpus-comparison", hidden: true });
  const close = h("button", { class: "push", onclick: dismiss }, "Close");
  const pane = h(
    "section",
    { class: "corpus-documents", "aria-label": "Worst documents", hidden: true, onkeydown },
    h("div", { class: "bar" }, heading, count, close),
    list,
    selection,
    comparison,
  );
  const waiting = () => h("div", { class: "muted" }, "Waiting for the kernel…");
  const opener = () => root.querySelector<HTMLElement>("[data-listing][aria-current]");
  const limit = () => traits.get("_limit") ?? overview.usualLimit;
  let moveCut: (() => void) | undefined;
  let found: DocumentList | undefined;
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
  const askDocument = latest<Listing & { place: number }, Opened>(host, "corpus.document", compare);

  function showDocument(): void {
    const [listing, place] = [traits.get("_listing"), traits.get("_place")];
    mounted?.abort();
    list
      .querySelectorAll("button")
      .forEach((button) => (button.ariaPressed = String(button.value === String(place))));
    fill(comparison, host.live && waiting());
    comparison.hidden = !listing || place === null;
    if (listing && place !== null) askDocument({ ...listing, place });
  }

  function entryButton(listing: Listing, { place, source, preview, figures }: Entry) {
    function onclick(): void {
      traits.set({ _place: place, _comparison: {} });
      showDocument();
      comparison.scrollIntoView({ block: "nearest" });
    }
    const isHeld = host.can("corpus.document", { ...listing, place });
    return h(
      "button",
      { onclick, value: place, "aria-pressed": place === traits.get("_place"), ...needs(isHeld) },
      h("bdi", { class: "muted", title: source.text }, source.text),
      h("span", { dir: "auto" }, preview),
      h(
        "span",
        { class: "number muted" },
        figures.note && h("span", { class: figures.isLoss && "loss" }, `${figures.note} · `),
        figures.text,
        !isHeld && h("span", { class: "unsaved" }, " · not saved"),
      ),
    );
  }

  function drawList(listing: Listing): void {
    if (!found) return;
    const chat = listing.kind === "unanswered" && overview.tokenizers[listing.tokenizer].chat;
    const entries = chat ? unansweredAt(found.entries, limit()) : found.entries;
    const total = chat ? unansweredCount(chat, limit()) : found.total;
    const buttons = entries.map((entry) => entryButton(listing, entry));
    rove(buttons.map((button) => [button]));
    const none = total === 0 ? "There are none." : "None of them was kept for this view.";
    const whole = total === null ? `the ${overview.noun}s with it` : plural(total, overview.noun);
    const which = total === null ? "only these, which were kept" : "them all";
    fill(heading, found.title.replace(LIMIT, integer(limit())));
    fill(count, `${entries.length} of ${whole}`);
    fill(list, buttons.length ? buttons : h("div", { class: "muted" }, none));
    const advice = `In Python, the view's \`selected\` has ${which}, as rows of \`stats.documents\`.`;
    const naming = traits.get("_is_disposable")
      ? " To keep a view, make it with `tw.CorpusView`."
      : "";
    fill(selection, host.live && buttons.length > 0 && sentence(advice + naming, "muted"));
  }

  function followLimit(): void {
    moveCut?.();
    const listing = traits.get("_listing");
    if (listing?.kind === "unanswered") drawList(listing);
  }

  const askList = latest(host, "corpus.list", (reply: DocumentList, listing: Listing) => {
    if (!isWanted(listing)) return;
    found = reply;
    drawList(listing);
    if (!wasClicked) return;
    (list.querySelector<HTMLElement>("button:enabled") ?? close).focus({ preventScroll: true });
    pane.scrollIntoView({ block: "nearest" });
  });

  function showList(): void {
    let listing = traits.get("_listing");
    // In a saved Explorer, the list of a tab that was not on screen.
    if (listing && !host.can("corpus.list", listing)) {
      traits.set({ _listing: (listing = null), _place: null });
    }
    for (const button of root.querySelectorAll<HTMLElement>("[data-listing]"))
      button.ariaCurrent = listing && button.dataset.listing === keyOf(listing) ? "true" : null;
    pane.hidden = !listing;
    found = undefined;
    for (const part of [heading, count, selection]) fill(part);
    fill(list, host.live && waiting());
    showDocument();
    if (listing) askList(listing);
  }

  const lister: Lister = (listing) => ({
    "data-listing": keyOf(listing),
    ...(isWanted(listing) && { "aria-current": true }),
    disabled: !host.can("corpus.list", listing),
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

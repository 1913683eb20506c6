/** The list of worst documents that a click opens, and the comparison of one of them. */
import { compareState, mountCompare } from "../compare/view";
import { fill, h } from "../shared/dom";
import { plural } from "../shared/format";
import { latest, localTraits, type Host } from "../shared/host";
import type { Lister, Listing } from "./data";
import { rove, share } from "./parts";

export interface CorpusState {
  /** The text of the document that was last opened. */
  _opened: string;
}

interface Entry {
  row: number;
  source: string;
  preview: string;
  length: number;
  words: number;
  lost: number | null;
}

interface Opened {
  text: string;
  isWhole: boolean;
}

export function documentsPane(host: Host<CorpusState>): { pane: HTMLElement; lister: Lister } {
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
  let opener: HTMLElement | undefined;
  let mounted: AbortController | undefined;
  let wantedRow: number | undefined;
  host.signal.addEventListener("abort", closeComparison);

  function closeComparison(): void {
    mounted?.abort();
    wantedRow = undefined;
    comparison.hidden = true;
    fill(comparison);
  }

  function dismiss(): void {
    closeComparison();
    pane.hidden = true;
    opener?.removeAttribute("aria-current");
    opener?.focus();
  }

  function onkeydown({ key, target }: KeyboardEvent): void {
    if (key === "Escape" && !comparison.contains(target as Node)) dismiss();
  }

  const open = latest<{ row: number }, Opened>(host, "corpus.document", (opened, { row }) => {
    if (row !== wantedRow) return;
    closeComparison();
    mounted = new AbortController();
    const root = h("div");
    const note = "The document is longer: only its start was kept.";
    fill(comparison, !opened.isWhole && h("div", { class: "muted" }, note), root);
    comparison.hidden = false;
    const traits = localTraits(compareState(opened.text));
    mountCompare(root, { ...host, signal: mounted.signal, traits });
    host.traits.set({ _opened: opened.text });
  });

  function entryButton({ row, source, preview, length, words, lost }: Entry): HTMLElement {
    function onclick(): void {
      for (const other of list.children) other.ariaPressed = String(other === button);
      wantedRow = row;
      open({ row });
    }
    const button = h(
      "button",
      { onclick, "aria-pressed": false },
      h("bdi", { class: "muted", title: source }, source),
      h("span", { dir: "auto" }, preview),
      h(
        "span",
        { class: "number muted" },
        !!lost && h("span", { class: "loss" }, `${share(lost)} lost · `),
        `${plural(length, "token")} · ${plural(words, "word")}`,
      ),
    );
    return button;
  }

  const ask = latest<Listing, Entry[]>(host, "corpus.worst", (entries) => {
    const buttons = entries.map(entryButton);
    rove(buttons.map((button) => [button]));
    fill(
      list,
      buttons.length ? buttons : h("div", { class: "muted" }, "No such document was kept."),
    );
    (buttons[0] ?? close).focus({ preventScroll: true });
    pane.scrollIntoView({ block: "nearest" });
  });

  const lister: Lister = (listing, title) => ({
    onclick({ currentTarget }: MouseEvent) {
      opener?.removeAttribute("aria-current");
      opener = currentTarget as HTMLElement;
      opener.ariaCurrent = "true";
      closeComparison();
      fill(heading, title);
      fill(list);
      pane.hidden = false;
      ask(listing);
    },
  });
  return { pane, lister };
}

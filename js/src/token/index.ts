/** TokenView: one tokenizer's tokens, over the text and as chips. */
import { widget } from "../shared/adapter";
import { tooltip } from "../shared/controls";
import { fill, h } from "../shared/dom";
import { plural } from "../shared/format";
import type { Host } from "../shared/host";
import { chipsOf } from "../text/chips";
import { describe, markCounts } from "../text/details";
import { TextDocument, type TextState } from "../text/document";
import { explanationPanel } from "../text/explanation";
import { groupsOf } from "../text/groups";
import { paint } from "../text/paint";
import { Pane, type PieceListener } from "../text/pane";
import { lost, succeeded, type Reading, type Row } from "../text/rows";
import textStyles from "../text/text.css";
import styles from "./token.css";

interface TokenState extends TextState {
  _about: { name: string; summary: string; notes: string[] };
}

const COPIED_MS = 1500;

function copyButton(host: Host<TokenState>, text: () => string | null): HTMLElement {
  async function copy(): Promise<void> {
    const { name } = host.traits.get("_about");
    const special = host.traits.get("_special_tokens");
    try {
      const ids = await host.request<number[]>("text.ids", { name, text: text(), special });
      await navigator.clipboard.writeText(`[${ids.join(", ")}]`);
      host.report(copy, null);
      button.textContent = "Copied";
      setTimeout(() => (button.textContent = "Copy ids"), COPIED_MS);
    } catch (error) {
      host.report(copy, `Not copied (${(error as Error).message}). Use view.encoding.ids.`);
    }
  }
  const button = h("button", { onclick: copy }, "Copy ids");
  return button;
}

function notesList(notes: string[]): HTMLElement {
  const items = notes.map((note) => h("li", {}, note));
  const summary = h("summary", {}, `${plural(notes.length, "note")} on this tokenizer`);
  return h("details", { class: "notes muted" }, summary, h("ul", {}, items));
}

function mountToken(root: HTMLElement, host: Host<TokenState>): void {
  const { name, summary, notes } = host.traits.get("_about");
  let row: Row | undefined;
  let isFirstReading = true;

  const listener: PieceListener = {
    hover(piece, anchor) {
      for (const strip of [text.editor.strip, chips.strip])
        strip.mark("hovered", piece?.span ?? null);
      const details = row && piece ? describe(row, piece) : [];
      if (anchor && details.length) tip.show(anchor, details);
      else tip.hide();
    },
    select: (span) => text.select(span),
  };
  const chips = new Pane("chips", "Tokens", listener, host.signal);
  const counts = h("div", { class: "bar counts" });
  const explanation = explanationPanel(host, () => text.select(null));
  const text: TextDocument = new TextDocument(root, host, {
    read,
    changed: () => listener.hover(),
    selected(span) {
      text.editor.strip.mark("selected", span);
      chips.showSelection(span);
      if (row) explanation.show(name, text.text, span, !span);
    },
  });

  function read({ rows: [only], window }: Reading): void {
    row = succeeded(only) ? only : undefined;
    host.report(read, succeeded(only) ? null : only.error);
    const groups = row ? groupsOf(row) : [];
    text.editor.paint(window, row ? paint(row, groups) : []);
    chips.set(row ? chipsOf(row, groups) : []);
    chips.showSelection(text.selection);
    if (!row) {
      fill(counts);
      return explanation.clear();
    }
    const { tokens, characters } = row.counts;
    fill(
      counts,
      h(
        "span",
        {},
        h("b", {}, plural(tokens, "token")),
        markCounts(row.counts, ["inserted", "overhead"]),
      ),
      h("span", {}, plural(characters, "character"), markCounts(row.counts, ["changed"])),
      h(
        "span",
        { class: lost(row.counts) ? "loss" : "muted" },
        `${plural(lost(row.counts), "character")} lost`,
        markCounts(row.counts, ["unknown", "dropped"]),
      ),
    );
    explanation.show(name, text.text, text.selection, !isFirstReading);
    isFirstReading = false;
  }

  const tip = tooltip(root);
  root.classList.add("token-view");
  root.append(
    h(
      "div",
      { class: "bar" },
      h("bdi", { class: "title" }, name),
      h("span", { class: "muted" }, summary),
      h(
        "div",
        { class: "bar push" },
        text.specialSwitch.element,
        copyButton(host, () => text.text),
      ),
    ),
    text.editor.element,
    text.windowNote,
    counts,
    chips.element,
    explanation.element,
    notes.length ? notesList(notes) : "",
  );
  text.editor.listen(listener);
  text.open();
}

export default widget(mountToken, textStyles, styles);

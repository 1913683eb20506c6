/** The text and the selection of a view: kept in step with the editor, the traits and the kernel. */
import { needs, toggle } from "../shared/controls";
import { h } from "../shared/dom";
import { integer } from "../shared/format";
import { latest, type Host } from "../shared/host";
import { openingPosition, withLimit } from "./chat";
import { draftOf, withDraft, type Draft } from "./draft";
import { Editor } from "./editor/editor";
import { explanationPanel } from "./explanation";
import { groupsOf, styleOf, type Style } from "./marks";
import type { Pane, Tokens } from "./pane";
import {
  codePoints,
  overlaps,
  succeeded,
  type Reading,
  type Row,
  type Span,
  type TextState,
} from "./rows";
import { poll } from "./models";
import { ScrollSync } from "./scrolling";

export interface TextListener {
  /** The panes of tokens that are in use. */
  panes(): Pane[];
  /** The tokenizer whose reading is to be explained. */
  explained(): string | undefined;
  paneOf(name: string): Pane;
  /** Draws the text as it now is. */
  read(reading: Reading): void;
  /** The text changed, so every position that was drawn is out of date. */
  changed(): void;
}

// As `limits.MAX_CHARACTERS`. It is checked here too because a huge message drops the connection.
const MAX_CHARACTERS = 200_000;
const TOO_LONG = `A view takes at most ${integer(MAX_CHARACTERS)} characters. Shorten the text, or use tw.stats.`;
// The trait waits for a longer gap than between two keys, so its messages do not delay the tokens.
const SYNC_MS = 400;
const DIM_MS = 600;
// After a draft, the whole text is read once the typing pauses for this long.
const PAUSE_MS = 350;
const DOUBLE_CLICK_MS = 350;

/** Why the text cannot be edited, and which part of it has its tokens drawn. */
function remarkOn({ rows, fixed, window, characters }: Reading, isLive: boolean): string {
  const [start, end] = window.map(integer);
  const isChat = rows.some((row) => succeeded(row) && row.chat);
  return [
    fixed && isChat && "A chat is read-only here: change its messages in Python.",
    fixed && !isChat && "The text is read-only, as its tokens were given in Python.",
    !isLive &&
      "Tokens can be hovered. Editing, and explaining another token, need a running kernel.",
    window[1] - window[0] < characters &&
      `Tokens are drawn for characters ${start}–${end} of ${integer(characters)}; scroll the text ` +
        `for ${isLive ? "others" : "any others that were saved"}. Counts cover it all.`,
  ]
    .filter(Boolean)
    .join(" ");
}

export class TextController {
  readonly editor: Editor;
  readonly scrolling: ScrollSync;
  readonly remark = h("div", { class: "muted text-remark", hidden: true });
  readonly specialSwitch: ReturnType<typeof toggle>;
  readonly explanation: ReturnType<typeof explanationPanel>;
  private selection: Span | null = null;
  private reading: Reading | undefined;
  /** The character that the last request was to read around. */
  private top = 0;
  private isStale = false;
  /** The last character in sight. */
  private last = 0;
  /** What the last request read, if not the whole text. */
  private draft: Draft | null = null;
  private pauseTimer: number | undefined;
  /** The next drawing goes to a chat's cut or first answer. */
  private seeksOpening = false;
  /** The user waits for the next explanation, so it must come into sight. */
  private wasClicked = false;
  private sightTimer: number | undefined;
  private dimTimer: number | undefined;
  /** Runs while there is typing that Python has not heard of, which is newer than all it says. */
  private syncTimer: number | undefined;
  private ask: (params: object) => void;
  private stopAskingModels: (() => void) | undefined;

  constructor(
    private root: HTMLElement,
    private host: Host<TextState>,
    private listener: TextListener,
  ) {
    const { traits, signal } = host;
    this.editor = new Editor(() => this.edited(), signal);
    const rested = (first: number, last: number) => this.followScroll(first, last);
    this.scrolling = new ScrollSync(this.editor, listener.panes, traits, rested, signal);
    this.explanation = explanationPanel(host, {
      close: () => this.dismiss(),
      drawn: (steps) => this.bringIntoSight(steps),
      answered: () => traits.set({}),
      styles: () => this.explainedStyles(),
    });
    this.ask = latest(host, "text.read", (reading: Reading) => this.show(reading));
    this.specialSwitch = toggle("Special tokens", true, (checked) => {
      this.forgetToken();
      traits.set({ _special_tokens: checked });
      this.request();
    });
    traits.watch("text", () => this.syncTimer === undefined && this.load());
    traits.watch("selection", () => this.syncTimer === undefined && this.load());
    traits.watch("_special_tokens", () => this.request());
    traits.watch("_limit", () => {
      this.seeksOpening = true;
      this.redraw();
    });
    this.editor.element.addEventListener("focusout", () => this.sync());
    // A click anywhere keeps the focus inside, so that Escape is heard.
    root.tabIndex = -1;
    root.classList.add("text-root");
    root.classList.toggle("no-kernel", !host.live);
    root.addEventListener("keydown", ({ key }) => key === "Escape" && this.dismiss());
    signal.addEventListener("abort", () =>
      [this.syncTimer, this.pauseTimer, this.sightTimer].forEach(clearTimeout),
    );
  }

  /** Null while the text is over the limit. */
  get text(): string | null {
    const { text } = this.editor;
    const fits = text.length <= MAX_CHARACTERS || codePoints(text) <= MAX_CHARACTERS;
    return fits ? text.toWellFormed() : null;
  }

  /** Shows the text of the traits from the start. */
  open(): void {
    const { traits, live, can } = this.host;
    const [text, special] = [traits.get("text"), traits.get("_special_tokens")];
    this.editor.setText(text, !live);
    this.reading = undefined;
    this.selection = traits.get("selection");
    this.top = this.scrolling.top;
    this.seeksOpening = !this.selection && traits.get("_top") === null;
    this.request();
    this.scrolling.restore();
    const { disabled = false, title = "" } = needs(
      can("text.read", { text, top: 0, special: !special }),
    );
    this.specialSwitch.input.disabled = disabled;
    this.specialSwitch.element.title = title;
  }

  /** Selects some tokens of a row, or nothing. */
  select(row?: Row, chosen?: Tokens): void {
    // Spans drawn for an older text mean nothing in this one.
    if (this.isStale || this.draft) return;
    this.sync();
    const span = (this.selection = chosen?.span ?? null);
    this.wasClicked = chosen !== undefined;
    this.explanation.action.replaceChildren();
    if (row && chosen && (span || chosen.tokens.length)) {
      const [token] = chosen.tokens;
      const sharers = row.spans.filter((other) => overlaps(other, row.spans[token] ?? null));
      const needsToken = !span || sharers.length > chosen.tokens.length;
      const clicked = { name: row.name, span, token: needsToken ? row.first + token : null };
      this.host.traits.set({ selection: span, _clicked: clicked });
      if (span) this.scrolling.reveal(span[0]);
    } else {
      this.forgetToken();
      this.host.traits.set({ selection: null });
    }
    this.showSelection();
  }

  /** Draws the last reading again, after a change to what is shown of it. */
  redraw(): void {
    if (!this.reading || this.isStale) return;
    const limit = this.host.traits.get("_limit") ?? null;
    const rows = this.reading.rows.map((row) => (succeeded(row) ? withLimit(row, limit) : row));
    this.listener.read({ ...this.reading, rows });
    this.showSelection();
    const leading = rows.filter(succeeded).find(({ name }) => name === this.listener.explained());
    const opening = this.seeksOpening && leading ? openingPosition(leading) : undefined;
    this.seeksOpening = false;
    if (opening !== undefined) this.scrolling.reveal(opening, true);
    else this.scrolling.placePanes();
  }

  /** Reads and explains the text again, after a change to the tokenizer. */
  refresh(): void {
    this.explanation.clear();
    this.request();
  }

  private request(mayDraft = false): void {
    const { text, top, reading, editor, last } = this;
    const draft = mayDraft && text && reading ? draftOf(text, reading, editor.caret, last) : null;
    this.draft = draft;
    this.stopAskingModels?.();
    clearTimeout(this.pauseTimer);
    if (draft) this.pauseTimer = setTimeout(() => this.request(), PAUSE_MS);
    const special = (this.specialSwitch.input.checked = this.host.traits.get("_special_tokens"));
    this.setStale(true);
    this.host.report(this, text === null ? TOO_LONG : null);
    if (text !== null)
      this.ask(draft ? { text: draft.text, top: 0, special } : { text, top, special });
  }

  private dismiss(): void {
    if (this.explanation.element.matches(":focus-within")) this.root.focus({ preventScroll: true });
    this.select();
  }

  /** Deselects a token that has no characters, such as [CLS]. Says whether one was selected. */
  private forgetToken(): boolean {
    const clicked = this.host.traits.get("_clicked");
    if (!clicked || clicked.span || clicked.token === null) return false;
    this.host.traits.set({ _clicked: { ...clicked, token: null } });
    return true;
  }

  private showSelection(): void {
    const { selection, text, listener } = this;
    const name = listener.explained();
    const clicked = this.host.traits.get("_clicked");
    const isCurrent = clicked?.name === name && String(clicked?.span) === String(selection);
    const token = clicked && isCurrent ? clicked.token : null;
    this.editor.outline("selected", selection);
    for (const pane of listener.panes()) pane.list.mark("selected", selection);
    const row = this.explainedRow();
    if (row && !selection && token !== null)
      listener.paneOf(row.name).list.mark("selected", token - row.first);
    const isAlone = this.reading?.rows.length === 1;
    if (name === undefined || text === null || !(selection || token !== null || isAlone))
      return this.explanation.clear();
    const special = this.specialSwitch.input.checked;
    this.explanation.show({ name, text, selection, token, special });
  }

  private explainedRow(): Row | undefined {
    return this.reading?.rows
      .filter(succeeded)
      .find((row) => row.name === this.listener.explained());
  }

  private explainedStyles(): Map<number, Style> {
    const row = this.explainedRow();
    const styles = new Map<number, Style>();
    if (row)
      for (const { tokens, tint } of groupsOf(row))
        for (const token of tokens) styles.set(row.first + token, styleOf(row, [token], tint));
    return styles;
  }

  /** A click in the editor also places the caret, so the editor then stays in sight. */
  private bringIntoSight(steps: HTMLElement): void {
    if (!this.wasClicked) return;
    this.wasClicked = false;
    clearTimeout(this.sightTimer);
    const { editor } = this;
    if (!editor.element.matches(":focus-within")) return steps.scrollIntoView({ block: "nearest" });
    this.sightTimer = setTimeout(() => {
      if (!editor.hasSelection)
        for (const each of [steps, editor.element]) each.scrollIntoView({ block: "nearest" });
    }, DOUBLE_CLICK_MS);
  }

  private load(): void {
    const { traits } = this.host;
    if (traits.get("text") !== this.editor.text) {
      this.listener.changed();
      this.explanation.clear();
      return this.open();
    }
    this.selection = traits.get("selection");
    this.explanation.action.replaceChildren();
    if (this.selection) this.scrolling.reveal(this.selection[0]);
    if (!this.isStale) this.showSelection();
  }

  private edited(): void {
    this.listener.changed();
    clearTimeout(this.sightTimer);
    if (this.forgetToken() || this.selection) {
      this.selection = null;
      this.showSelection();
    }
    this.scrolling.followCaret();
    this.request(true);
    clearTimeout(this.syncTimer);
    this.syncTimer = setTimeout(() => this.sync(), SYNC_MS);
  }

  private sync(): void {
    if (this.syncTimer === undefined) return;
    const { text } = this;
    clearTimeout(this.syncTimer);
    this.syncTimer = undefined;
    if (text !== null) this.host.traits.set({ text, selection: null });
  }

  /** What is drawn is dimmed only if the wait is long enough to notice. */
  private setStale(isStale: boolean): void {
    if (isStale === this.isStale) return;
    this.isStale = isStale;
    this.root.ariaBusy = String(isStale);
    clearTimeout(this.dimTimer);
    if (isStale) this.dimTimer = setTimeout(() => this.root.classList.add("waiting"), DIM_MS);
    else this.root.classList.remove("waiting");
  }

  private show(reading: Reading): void {
    if (this.text === null) return;
    this.setStale(false);
    this.root.classList.toggle("drafted", this.draft !== null);
    if (this.draft && this.reading) {
      this.reading = withDraft(this.reading, reading, this.draft);
      return this.redraw();
    }
    this.reading = reading;
    this.editor.setReadOnly(reading.fixed || !this.host.live);
    this.specialSwitch.element.hidden = reading.fixed;
    const remark = remarkOn(reading, this.host.live);
    if (remark !== this.remark.textContent) this.remark.textContent = remark;
    this.remark.hidden = !remark;
    this.redraw();
    if (reading.window[1] - reading.window[0] < reading.characters) this.scrolling.restSoon();
    if (reading.pending) this.awaitModels(reading);
  }

  private awaitModels({ top, special, pending }: Reading): void {
    const params = { text: this.text, top, special, pending };
    this.stopAskingModels = poll(this.host, "text.predict", params, (reading: Reading | null) => {
      // A token that is drawn again while it is pressed would lose its click.
      if (!reading || this.root.matches(":active")) return false;
      this.show(reading);
      // This has the static copy brought up to date.
      if (!reading.pending) this.host.traits.set({});
      return true;
    });
  }

  private followScroll(first: number, last: number): void {
    this.last = last;
    if (!this.reading || this.draft || first === this.top) return;
    const [start, end] = this.reading.window;
    if (start <= first && last <= end) return;
    this.top = first;
    this.request();
  }
}

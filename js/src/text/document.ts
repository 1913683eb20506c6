/** The text and the selection of a view: kept in step with the editor, the traits and the kernel. */
import { toggle } from "../shared/controls";
import { h } from "../shared/dom";
import { integer } from "../shared/format";
import { latest, type Host } from "../shared/host";
import { Editor } from "./editor";
import { codePoints, type Reading, type Span } from "./rows";

export interface TextState {
  text: string;
  selection: Span | null;
  _special_tokens: boolean;
}

export interface DocumentListener {
  /** The kernel has read the text as it now is. */
  read(reading: Reading): void;
  selected(span: Span | null): void;
  /** The text changed, so every position that was drawn is out of date. */
  changed(): void;
}

// As `limits.MAX_CHARACTERS`. It is checked here too because a huge message drops the connection.
const MAX_CHARACTERS = 200_000;
// The trait follows the typing by this much, so that its messages do not delay the tokens.
const SYNC_MS = 200;
const DIM_MS = 600;
const SCROLL_MS = 60;
// A window starts this many characters before the first that is wanted.
const LEAD = 300;

export class TextDocument {
  readonly editor = new Editor(() => this.edited());
  readonly windowNote = h("div", { class: "muted window-note", hidden: true });
  readonly specialSwitch: ReturnType<typeof toggle>;
  selection: Span | null = null;
  private window: Span = [0, 0];
  /** A selection from Python that the window has yet to be moved to. */
  private unseen: Span | null = null;
  private start = 0;
  private isStale = false;
  private dimTimer: number | undefined;
  private syncTimer: number | undefined;
  private ask: (params: object) => void;

  constructor(
    private root: HTMLElement,
    private host: Host<TextState>,
    private listener: DocumentListener,
  ) {
    const { traits } = host;
    this.ask = latest(host, "text.read", (reading: Reading) => this.show(reading));
    this.specialSwitch = toggle("Special tokens", true, (checked) => {
      traits.set({ _special_tokens: checked });
      this.request();
    });
    // Typing that Python has not yet heard of is newer than anything that Python can say.
    traits.watch("text", () => this.syncTimer === undefined && this.load());
    traits.watch("selection", () => this.syncTimer === undefined && this.loadSelection());
    traits.watch("_special_tokens", () => this.request());

    let scrollTimer: number | undefined;
    this.editor.element.onscroll = () => {
      clearTimeout(scrollTimer);
      scrollTimer = setTimeout(() => this.followScroll(), SCROLL_MS);
    };
    // A view is mounted before it is on the page, and gets its width later still.
    const resizes = new ResizeObserver(() => {
      this.revealSelection();
      this.followScroll();
    });
    resizes.observe(this.editor.element);
    host.signal.addEventListener("abort", () => resizes.disconnect());
    this.editor.input.onblur = () => this.sync();
    root.addEventListener("keydown", ({ key }) => key === "Escape" && this.select(null));
    host.signal.addEventListener("abort", () => clearTimeout(this.syncTimer));
  }

  /** Null while the text is over the limit. */
  get text(): string | null {
    const { text } = this.editor;
    const fits = text.length <= MAX_CHARACTERS || codePoints(text) <= MAX_CHARACTERS;
    return fits ? text.toWellFormed() : null;
  }

  open(): void {
    this.editor.input.readOnly = !this.host.live;
    this.editor.setText(this.host.traits.get("text"));
    this.request();
    this.loadSelection();
  }

  select(span: Span | null): void {
    // Spans drawn for an older text mean nothing in this one.
    if (this.isStale) return;
    this.sync();
    this.host.traits.set({ selection: span });
    this.listener.selected((this.selection = span));
  }

  private load(): void {
    if (this.host.traits.get("text") === this.editor.text) return;
    this.start = this.editor.element.scrollTop = 0;
    this.listener.changed();
    this.open();
  }

  private loadSelection(): void {
    this.selection = this.unseen = this.host.traits.get("selection");
    this.revealSelection();
    this.listener.selected(this.selection);
  }

  private revealSelection(): void {
    if (!this.unseen || this.isStale) return;
    const [position] = this.unseen;
    if (this.window[0] <= position && position <= this.window[1]) this.unseen = null;
    else this.editor.scrollTo(position);
  }

  private edited(): void {
    this.listener.changed();
    this.unseen = null;
    if (this.selection) this.listener.selected((this.selection = null));
    this.request();
    clearTimeout(this.syncTimer);
    this.syncTimer = setTimeout(() => this.sync(), SYNC_MS);
  }

  private sync(): void {
    const { text } = this;
    if (this.syncTimer === undefined) return;
    clearTimeout(this.syncTimer);
    this.syncTimer = undefined;
    if (text !== null) this.host.traits.set({ text, selection: null });
  }

  private request(): void {
    const { text, start } = this;
    const special = (this.specialSwitch.input.checked = this.host.traits.get("_special_tokens"));
    this.setStale(true);
    const limit = `A view takes at most ${integer(MAX_CHARACTERS)} characters. Shorten the text, or use tw.stats.`;
    this.host.report(this, text === null ? limit : null);
    if (text !== null) this.ask({ text, start, special });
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
    const [start, end] = (this.window = reading.window);
    const isPart = end - start < reading.characters;
    this.setStale(false);
    this.editor.input.readOnly = reading.chat || !this.host.live;
    this.specialSwitch.element.hidden = reading.chat;
    this.windowNote.hidden = !isPart;
    if (isPart)
      this.windowNote.textContent =
        `Tokens are drawn for characters ${integer(start)}–${integer(end)} of ` +
        `${integer(reading.characters)}; scroll the text for others. Counts cover it all.`;
    this.listener.read(reading);
    this.revealSelection();
    if (isPart) requestAnimationFrame(() => this.followScroll());
  }

  private followScroll(): void {
    if (this.windowNote.hidden || !this.editor.element.offsetHeight) return;
    const [first, last] = this.editor.visibleSpan();
    const start = Math.max(0, first - LEAD);
    if (start === this.start || (this.window[0] <= first && last <= this.window[1])) return;
    this.start = start;
    this.request();
  }
}

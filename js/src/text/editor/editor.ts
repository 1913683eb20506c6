/** The editable text with its marks, on CodeMirror. Positions outside it count code points. */
import { h } from "../../shared/dom";
import type { MarkedText, Style } from "../marks";
import type { ItemListener } from "../pane";
import { codePoints, overlaps, unitIndex, type Span } from "../rows";
import { keys } from "./keys";
import { paragraphs } from "./paragraphs";
import {
  Compartment,
  EditorState,
  StateEffect,
  StateField,
  type Extension,
  type Range as Ranged,
  type SelectionRange,
} from "@codemirror/state";
import {
  Decoration,
  EditorView,
  WidgetType,
  placeholder,
  type DecorationSet,
} from "@codemirror/view";

/** Marked text with its place in the editor in UTF-16 units. */
export interface Placed extends MarkedText {
  from: number;
  to: number;
}

// Each is drawn inside the next.
const LAYERS = ["breaks", "runs", "tokens", "notes", "hovered", "selected"] as const;
export type Layers = Partial<Record<(typeof LAYERS)[number], DecorationSet>>;

const setLayers = StateEffect.define<Layers>();

/** Until the next reading comes, old marks move with their characters. */
const layers: Extension = LAYERS.map((name) =>
  StateField.define<DecorationSet>({
    create: () => Decoration.none,
    update: (old, { effects, changes }) =>
      effects.find((effect) => effect.is(setLayers))?.value[name] ?? old.map(changes),
    provide: (field) => EditorView.decorations.from(field),
  }),
);

class LineBreak extends WidgetType {
  toDOM = () => h("span", { class: "line-break" });
  ignoreEvent = () => false;
}

const lineBreak = Decoration.widget({ widget: new LineBreak(), side: 1 });

/** Its start is inclusive, so that it takes in the sign of a line break there. */
function mark({ class: name, style }: Style, from: number, to: number): Ranged<Decoration> {
  const attributes = style === undefined ? undefined : { style };
  return Decoration.mark({ class: name, attributes, inclusiveStart: true }).range(from, to);
}

function layersOf(placed: Placed[]): Layers {
  const [breaks, runs, tokens, notes]: Ranged<Decoration>[][] = [[], [], [], []];
  for (const marked of placed) {
    tokens.push(mark(marked.style, marked.from, marked.to));
    if (marked.note) notes.push(mark(marked.note, marked.from, marked.to));
    let end = marked.from;
    for (const run of marked.runs) {
      const start = end;
      end += run.text.length;
      if (run.text.endsWith("\n")) breaks.push(lineBreak.range(end - 1));
      else if (run.class) runs.push(mark(run, start, end));
    }
  }
  return {
    breaks: Decoration.set(breaks),
    runs: Decoration.set(runs),
    tokens: Decoration.set(tokens),
    notes: Decoration.set(notes),
  };
}

type Outline = "hovered" | "selected";

// The line that counts as the first or last in sight shows at least this much of itself.
const EDGE = 14;
const MOST_TRIES = 5;
// A text such as Chinese has a mark for each character, and painting thousands takes a second.
const MOST_MARKS = 800;
const MARKS_OUT_OF_SIGHT = 130;

/** Scrolls the editor alone. CodeMirror's own way would move the notebook too. */
function scrollInside(view: EditorView, { head }: SelectionRange, margin: number): void {
  const { node, offset } = view.domAtPos(head, 1);
  const range = new Range();
  range.selectNode(node);
  if (node instanceof Text && offset < node.length) range.setStart(node, offset);
  const [{ top } = range.getBoundingClientRect()] = range.getClientRects();
  view.scrollDOM.scrollTop += top - view.scrollDOM.getBoundingClientRect().top - margin;
}

export class Editor {
  readonly element = h("div", { class: "editor" });
  text = "";
  // Until the view is on the page, CodeMirror would put its styles into the notebook's document.
  private view = new EditorView({
    parent: this.element,
    root: h("div").attachShadow({ mode: "open" }),
  });
  private readOnly = new Compartment();
  private placed: Placed[] = [];
  /** The characters last seen to be in sight, and the indices in `placed` that are decorated. */
  private sight: Span = [0, 0];
  private decorated: Span = [0, 0];
  private scrolls = 0;
  private outlined: Record<Outline, Span | null> = { hovered: null, selected: null };

  constructor(
    private edited: () => void,
    signal: AbortSignal,
  ) {
    signal.addEventListener("abort", () => this.view.destroy());
    this.scroller.addEventListener("scroll", () => this.followSight());
  }

  get scroller(): HTMLElement {
    return this.view.scrollDOM;
  }

  get caret(): number {
    return this.position(this.view.state.selection.main.head);
  }

  get hasSelection(): boolean {
    return !this.view.state.selection.main.empty;
  }

  /** To be called once the editor is on the page. */
  attach(): void {
    this.view.setRoot(this.element.getRootNode() as ShadowRoot);
  }

  /** Starts afresh, with no marks and nothing to undo. */
  setText(text: string, isReadOnly: boolean): void {
    const extensions = [
      keys,
      paragraphs,
      EditorView.contentAttributes.of({ "aria-label": "Text" }),
      placeholder("Type or paste a text. Ctrl+I types a tab."),
      layers,
      this.readOnly.of(EditorState.readOnly.of(isReadOnly)),
      EditorView.updateListener.of(({ docChanged }) => docChanged && this.takeEdit()),
      EditorView.scrollHandler.of((view, range, { y, yMargin }) => {
        if (y === "start") scrollInside(view, range, yMargin);
        return y === "start";
      }),
    ];
    this.text = text;
    this.sight = [0, 0];
    this.placed = [];
    this.outlined = { hovered: null, selected: null };
    this.view.setState(EditorState.create({ doc: text, extensions }));
  }

  setReadOnly(isReadOnly: boolean): void {
    if (isReadOnly === this.view.state.readOnly) return;
    this.view.dispatch({ effects: this.readOnly.reconfigure(EditorState.readOnly.of(isReadOnly)) });
  }

  /** `marks` hold the text from `start` on, without gaps. */
  paint(start: number, marks: MarkedText[]): void {
    let to = unitIndex(this.text, start);
    this.placed = marks.map((marked) => ({ ...marked, from: to, to: (to += marked.text.length) }));
    this.decorate();
  }

  /** Makes sure that the characters in sight have their marks. */
  followSight(): void {
    if (this.text.length <= MOST_MARKS || !this.element.offsetWidth) return;
    this.sight = this.visibleSpan();
    const [first, last] = this.placedInSight();
    if (!this.placed.length) return;
    if (first < this.decorated[0] || last > this.decorated[1]) this.decorate();
  }

  private placedInSight(): Span {
    const [from, to] = this.sight.map((position) => unitIndex(this.text, position));
    const before = (at: number) => this.placed.findLastIndex((each) => each.to <= at) + 1;
    return [before(from), before(to)];
  }

  private decorate(): void {
    const { placed } = this;
    const [first, last] = placed.length > MOST_MARKS ? this.placedInSight() : [0, placed.length];
    const end = Math.max(last, Math.min(first + MOST_MARKS / 2, placed.length));
    this.decorated = [Math.max(0, first - MARKS_OUT_OF_SIGHT), end + MARKS_OUT_OF_SIGHT];
    const marks = layersOf(placed.slice(...this.decorated));
    this.view.dispatch({
      effects: setLayers.of({ ...marks, selected: this.outlineOf("selected") }),
    });
  }

  outline(name: Outline, span: Span | null): void {
    if (String(span) === String(this.outlined[name])) return;
    this.outlined[name] = span;
    this.view.dispatch({ effects: setLayers.of({ [name]: this.outlineOf(name) }) });
  }

  /** Takes in whole groups, where there are any. */
  private outlineOf(name: Outline) {
    const span = this.outlined[name];
    if (!span) return Decoration.none;
    const inside = this.placed.filter((marked) => overlaps(marked.span, span));
    const [from, to] = inside.length
      ? [inside[0].from, inside[inside.length - 1].to]
      : span.map((position) => Math.min(unitIndex(this.text, position), this.text.length));
    return Decoration.set(from < to ? mark({ class: name }, from, to) : []);
  }

  /** Reports the tokens under the pointer. */
  listen(listener: ItemListener): void {
    const markedAt = ({ target, clientY }: MouseEvent) => {
      const element = (target as Element).closest(".token, .gap");
      if (!element) return {};
      const at = this.view.posAtDOM(element);
      const anchor = [...element.getClientRects()].find(({ bottom }) => bottom >= clientY);
      return { marked: this.placed.find(({ to }) => to > at), anchor };
    };
    const { contentDOM } = this.view;
    contentDOM.onmousemove = (event) => {
      // A drag selects text, which must not be redrawn under it.
      if (event.buttons) return;
      const { marked, anchor } = markedAt(event);
      listener.hover(marked, anchor);
    };
    contentDOM.onmouseleave = () => listener.hover();
    contentDOM.onclick = (event) => {
      if (!this.hasSelection) listener.select(markedAt(event).marked);
    };
  }

  /** The characters that are scrolled into sight. */
  visibleSpan(): Span {
    const { top, bottom, left, right } = this.scroller.getBoundingClientRect();
    // A line may run either way.
    const ends = (y: number) => [left, right].map((x) => this.view.posAtCoords({ x, y }, false));
    const first = this.scroller.scrollTop ? Math.min(...ends(top + EDGE)) : 0;
    return [this.position(first), this.position(Math.max(...ends(bottom - EDGE)))];
  }

  /** Brings a character's line to `margin` pixels below the upper edge, and the caret there. */
  async scrollTo(position: number, margin: number): Promise<void> {
    const at = Math.min(unitIndex(this.text, position), this.text.length);
    const { doc } = this.view.state;
    const turn = ++this.scrolls;
    // The far parts of a long paragraph have estimated heights, so the first try only gets near.
    for (
      let tries = 0, last = -1;
      tries < MOST_TRIES && last !== this.scroller.scrollTop;
      tries++
    ) {
      if (turn !== this.scrolls || doc !== this.view.state.doc) return;
      if (tries) last = this.scroller.scrollTop;
      const effects = EditorView.scrollIntoView(at, { y: "start", yMargin: margin });
      this.view.dispatch({ effects, selection: this.view.hasFocus ? undefined : { anchor: at } });
      for (let frame = 0; frame < 2; frame++) await new Promise(requestAnimationFrame);
    }
  }

  private position(index: number): number {
    return codePoints(this.text.slice(0, index));
  }

  private takeEdit(): void {
    this.text = this.view.state.sliceDoc();
    this.placed = [];
    this.edited();
  }
}

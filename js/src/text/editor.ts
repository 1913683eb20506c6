/**
 * A plain text area over a copy of its text that carries the colours. Replies only ever touch the
 * copy, so the caret, undo and IME composition are the browser's own.
 */
import { h } from "../shared/dom";
import { asEdited } from "./paint";
import type { PieceListener } from "./pane";
import { codePoints, unitIndex, type Span } from "./rows";
import { Strip, type Piece } from "./strip";

interface Edit {
  start: number;
  end: number;
  inserted: string;
}

/** The one replacement that turns `before` into `after`. */
function difference(before: string, after: string): Edit {
  const common = Math.min(before.length, after.length);
  let head = 0;
  let tail = 0;
  while (head < common && before[head] === after[head]) head++;
  while (
    head + tail < common &&
    before[before.length - 1 - tail] === after[after.length - 1 - tail]
  )
    tail++;
  return {
    start: head,
    end: before.length - tail,
    inserted: after.slice(head, after.length - tail),
  };
}

/** A text area holds CR LF as LF. This is where its `index` falls in the true text. */
function trueIndex(text: string, index: number): number {
  for (const pair of text.matchAll(/\r\n/g)) {
    if (pair.index >= index) break;
    index++;
  }
  return index;
}

export class Editor {
  readonly strip = new Strip();
  readonly input: HTMLTextAreaElement;
  readonly element: HTMLElement;
  text = "";
  private inputValue = "";
  // The copy is: earlier lines, the window's own lines around the strip, and later lines. The
  // outer two are blocks, so that an edit in the window does not lay them out again.
  private earlier = h("span", { class: "block" });
  private before = h("span");
  private after = h("span");
  private later = h("span", { class: "later" });
  private copy = h("div", { class: "copy", "aria-hidden": true });

  constructor(edited: () => void) {
    this.input = h("textarea", {
      dir: "auto",
      rows: 1,
      spellcheck: "false",
      autocapitalize: "off",
      placeholder: "Type or paste a text",
      "aria-label": "Text",
      oninput: () => {
        this.takeEdit();
        edited();
      },
    });
    this.copy.append(this.earlier, this.before, this.strip.element, this.after, this.later);
    this.element = h(
      "div",
      { class: "editor" },
      h("div", { class: "flow" }, this.copy, this.input),
    );
  }

  setText(text: string): void {
    this.text = this.input.value = text;
    this.inputValue = this.input.value;
    this.paint([0, 0], []);
  }

  /** `pieces` hold exactly the text of `window`; without any, it is left plain. */
  paint(window: Span, pieces: Piece[]): void {
    const text = asEdited(this.text);
    const [start, end] = window.map((position) => unitIndex(text, position));
    const firstLine = start && text.lastIndexOf("\n", start - 1) + 1;
    const nextLine = text.indexOf("\n", end) + 1;
    const parts = new Map<HTMLElement, string>([
      [this.earlier, text.slice(0, firstLine)],
      [this.before, text.slice(firstLine, start)],
      [this.after, text.slice(pieces.length ? end : start, nextLine || undefined)],
      [this.later, nextLine ? text.slice(nextLine) : ""],
    ]);
    for (const [element, part] of parts)
      if (element.textContent !== part) element.textContent = part;
    this.later.classList.toggle("block", nextLine > 0);
    this.strip.set(pieces);
  }

  /** Reports the pieces under the pointer, which the text area covers. */
  listen(listener: PieceListener): void {
    const pieceAt = ({ clientX, clientY }: MouseEvent) => {
      const root = this.element.getRootNode() as ShadowRoot;
      const element = root.elementsFromPoint(clientX, clientY).find((e) => this.copy.contains(e));
      const piece: Piece | undefined = this.strip.pieces[this.strip.indexOf(element)];
      return { piece, anchor: element?.getBoundingClientRect() };
    };
    this.input.onmousemove = (event) => {
      const { piece, anchor } = pieceAt(event);
      listener.hover(event.buttons ? undefined : piece, anchor);
    };
    this.input.onmouseleave = () => listener.hover();
    this.input.onclick = (event) => {
      if (this.input.selectionStart === this.input.selectionEnd)
        listener.select(pieceAt(event).piece?.span ?? null);
    };
  }

  /** The characters that are scrolled into sight. */
  visibleSpan(): Span {
    const { top, bottom } = this.element.getBoundingClientRect();
    return [this.positionAt(top), this.positionAt(bottom)];
  }

  scrollTo(position: number): void {
    const { top } = this.element.getBoundingClientRect();
    this.element.scrollTop += this.lineBottom(unitIndex(this.text, position)) - top - 40;
  }

  private positionAt(y: number): number {
    let [low, high] = [0, this.text.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (this.lineBottom(middle) < y) low = middle + 1;
      else high = middle;
    }
    return codePoints(this.text.slice(0, low));
  }

  private lineBottom(index: number): number {
    const walker = document.createTreeWalker(this.copy, NodeFilter.SHOW_TEXT);
    while (walker.nextNode()) {
      const node = walker.currentNode as Text;
      if (index < node.length) {
        const range = new Range();
        range.setStart(node, index);
        range.setEnd(node, index + 1);
        return range.getBoundingClientRect().bottom;
      }
      index -= node.length;
    }
    return this.copy.getBoundingClientRect().bottom;
  }

  private takeEdit(): void {
    const { start, end, inserted } = difference(this.inputValue, this.input.value);
    const edit = { start: trueIndex(this.text, start), end: trueIndex(this.text, end), inserted };
    this.inputValue = this.input.value;
    this.text = this.text.slice(0, edit.start) + inserted + this.text.slice(edit.end);
    this.editCopy(edit);
    // An edit that brings a lone CR next to an LF must not turn two line breaks into one.
    if (this.text.includes("\r") && this.text.replace(/\r\n?/g, "\n") !== this.inputValue)
      this.text = this.inputValue;
  }

  /** Keeps the old colours under their characters until the new ones arrive. */
  private editCopy({ start, end, inserted }: Edit): void {
    const { earlier, before, strip, after, later } = this;
    for (const element of [earlier, before, ...strip.element.children, after, later]) {
      const text = element.textContent;
      // What is typed after a line break belongs to the next line.
      const reach = text.length - Number(text.endsWith("\n"));
      if (element === later || (text && start <= reach)) {
        element.textContent = text.slice(0, Math.max(0, start)) + inserted + text.slice(end);
        this.strip.forget(element);
        inserted = "";
      }
      start -= text.length;
      end -= text.length;
      if (end <= 0 && !inserted) break;
    }
  }
}

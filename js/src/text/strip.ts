/** A run of pieces (tokens or groups of them) that redraws only those that changed. */
import { h } from "../shared/dom";
import { overlaps, type Span } from "./rows";

/** What a hover or a click is on. */
export interface Tokens {
  /** In the source; null if no source character produced the piece. */
  span: Span | null;
  /** Indices into the row's tokens. */
  tokens: number[];
}

export interface Piece extends Tokens {
  /** Pieces with equal keys look the same. */
  key: string;
  draw(): HTMLElement;
}

const MAX_SLACK = 20;

export class Strip {
  readonly element = h("span", { class: "strip" });
  pieces: Piece[] = [];
  private slack = 0;
  private drawn: HTMLElement[] = [];
  private keys = new WeakMap<Element, string>();
  private marks = new Map<string, Span | null>();

  constructor(private limit = Infinity) {}

  set(pieces: Piece[]): void {
    // The drawn part keeps its last piece across a small edit, so that its tail can be reused.
    const slack = this.slack + pieces.length - this.pieces.length;
    this.slack = Math.abs(slack) <= MAX_SLACK ? slack : 0;
    this.pieces = pieces;
    const wanted = pieces.slice(0, this.limit + this.slack);
    const { drawn } = this;
    const fits = (index: number) =>
      this.keys.get(drawn.at(index) as Element) === wanted.at(index)?.key;
    const common = Math.min(drawn.length, wanted.length);
    let head = 0;
    let tail = 0;
    while (head < common && fits(head)) head++;
    while (head + tail < common && fits(-1 - tail)) tail++;

    const fresh = wanted.slice(head, wanted.length - tail).map((piece) => {
      const element = piece.draw();
      this.keys.set(element, piece.key);
      return element;
    });
    for (const old of drawn.splice(head, drawn.length - head - tail, ...fresh)) old.remove();
    if (head > 0) drawn[head - 1].after(...fresh);
    else this.element.prepend(...fresh);
    this.marks.forEach((span, name) => this.mark(name, span));
  }

  /** Draws at least the first `count` pieces. */
  extend(count: number): void {
    if (count <= this.limit + this.slack) return;
    this.limit = count;
    this.slack = 0;
    this.set(this.pieces);
  }

  get drawnCount(): number {
    return this.drawn.length;
  }

  /** Gives the class `name` to the pieces that overlap `span`, and to no others. */
  mark(name: string, span: Span | null): void {
    if (span === null && !this.marks.delete(name)) return;
    if (span !== null) this.marks.set(name, span);
    this.drawn.forEach((element, index) =>
      element.classList.toggle(name, overlaps(this.pieces[index].span, span)),
    );
  }

  /** The index of the piece that `target` is part of, or -1. */
  indexOf(target: EventTarget | null | undefined): number {
    const element = target instanceof Element && target.closest(".strip > *");
    return this.drawn.indexOf(element as HTMLElement);
  }

  elementAt(index: number): HTMLElement {
    this.extend(index + 1);
    return this.drawn[index];
  }
}

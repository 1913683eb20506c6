/** A scrolling strip for the pointer and the keyboard. It draws pieces as they come into sight. */
import { h } from "../shared/dom";
import { overlaps, type Span } from "./rows";
import { Strip, type Piece } from "./strip";

const BATCH = 60;

export interface PieceListener {
  hover(piece?: Piece, anchor?: DOMRect): void;
  select(span: Span | null): void;
}

export class Pane {
  readonly strip = new Strip(BATCH);
  readonly element: HTMLElement;
  private end = h("span");
  private observer: IntersectionObserver;
  private cursor = -1;
  private placedAt = -1;

  constructor(
    className: string,
    label: string,
    private listener: PieceListener,
    signal: AbortSignal,
  ) {
    this.element = h(
      "div",
      {
        class: `pane ${className}`,
        tabindex: 0,
        role: "group",
        "aria-label": `${label}. Arrow keys move, Enter explains.`,
        onmouseover: ({ target }) => this.hover(this.strip.indexOf(target)),
        onmouseleave: () => listener.hover(),
        onblur: () => listener.hover(),
        onclick: ({ target }) => this.choose(this.strip.indexOf(target)),
        onkeydown: (event) => this.press(event),
      },
      this.strip.element,
      this.end,
    );
    this.observer = new IntersectionObserver((entries) => this.grow(entries), {
      root: this.element,
      rootMargin: "10px",
    });
    signal.addEventListener("abort", () => this.observer.disconnect());
  }

  set(pieces: Piece[]): void {
    this.strip.set(pieces);
    this.cursor = Math.min(this.cursor, pieces.length - 1);
    this.watchEnd();
  }

  showSelection(span: Span | null): void {
    this.strip.mark("selected", span);
    const { pieces } = this.strip;
    if (span === null || overlaps(pieces[this.cursor]?.span ?? null, span)) return;
    const index = pieces.findIndex((piece) => overlaps(piece.span, span));
    if (index >= 0) this.moveTo(index);
  }

  /** Brings `others` to the same place in the text whenever the user scrolls this pane. */
  lead(others: () => Pane[]): void {
    this.element.onscroll = () => {
      if (this.element.scrollTop === this.placedAt) return;
      this.placedAt = -1;
      const { pieces, drawnCount } = this.strip;
      const top = pieces
        .slice(0, drawnCount)
        .findIndex((piece, i) => piece.span && this.depthOf(i) >= 0);
      const span = pieces[top]?.span;
      if (!span) return;
      for (const other of others())
        if (other !== this) other.place(span[0], this.depthOf(top), !this.element.scrollTop);
    };
  }

  private place(position: number, depth: number, atTop: boolean): void {
    const index = this.strip.pieces.findIndex(({ span }) => span && span[1] > position);
    if (index < 0) return;
    this.strip.extend(index + 2 * BATCH);
    this.scrollBy(atTop ? -this.element.scrollTop : this.depthOf(index) - depth);
  }

  /** How far below the pane's upper edge a piece starts. */
  private depthOf(index: number): number {
    const piece = this.strip.elementAt(index).getBoundingClientRect();
    return piece.top - this.element.getBoundingClientRect().top;
  }

  // `scrollIntoView` would move the notebook too.
  private scrollBy(distance: number): void {
    this.element.scrollTop += distance;
    this.placedAt = this.element.scrollTop;
  }

  private watchEnd(): void {
    this.observer.disconnect();
    if (this.strip.drawnCount < this.strip.pieces.length) this.observer.observe(this.end);
  }

  private grow(entries: IntersectionObserverEntry[]): void {
    if (!entries.at(-1)?.isIntersecting) return;
    this.strip.extend(this.strip.drawnCount + BATCH);
    this.watchEnd();
  }

  private hover(index: number): void {
    if (index < 0) return this.listener.hover();
    const anchor = this.strip.elementAt(index).getBoundingClientRect();
    this.listener.hover(this.strip.pieces[index], anchor);
  }

  private choose(index: number): void {
    this.cursor = index;
    this.listener.select(this.strip.pieces[index]?.span ?? null);
  }

  private moveTo(index: number): void {
    this.cursor = index;
    const depth = this.depthOf(index);
    const room = this.element.clientHeight - this.strip.elementAt(index).offsetHeight;
    if (depth < 0 || depth > room) this.scrollBy(depth - room / 2);
  }

  private press(event: KeyboardEvent): void {
    const last = this.strip.pieces.length - 1;
    const moves: Record<string, number> = {
      ArrowLeft: this.cursor - 1,
      ArrowRight: this.cursor + 1,
      Home: 0,
      End: last,
    };
    if (event.key in moves && last >= 0) {
      this.moveTo(Math.max(0, Math.min(last, moves[event.key])));
      this.hover(this.cursor);
    } else if (event.key === "Enter" || event.key === " ") this.choose(this.cursor);
    else return;
    event.preventDefault();
  }
}

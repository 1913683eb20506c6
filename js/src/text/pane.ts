/** A scrolling strip for the pointer and the keyboard. It draws pieces as they come into sight. */
import { h } from "../shared/dom";
import { Strip, type Piece, type Tokens } from "./strip";

const BATCH = 60;
const LINE_DEPTH = 4;

export interface PieceListener {
  hover(piece?: Tokens, anchor?: DOMRect): void;
  select(piece?: Tokens): void;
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

  /** The first character whose piece is wholly in sight; 0 while nothing is scrolled. */
  get top(): number {
    return this.strip.pieces[this.topIndex()]?.span?.[0] ?? 0;
  }

  /** `listener` gets `top` after each scroll, and its depth if the user did it. */
  onScroll(listener: (top: number, depth?: number) => void): void {
    this.element.onscroll = () => {
      if (this.element.scrollTop === this.placedAt) return listener(0);
      this.placedAt = -1;
      const index = this.topIndex();
      listener(this.top, index < 0 ? 0 : this.depthOf(index));
    };
  }

  /** Puts a character's piece `depth` pixels below the upper edge. */
  place(position: number, depth = LINE_DEPTH): void {
    const index = this.indexAt(position);
    if (!position || index < 0) return this.scrollBy(-this.element.scrollTop);
    this.scrollBy(this.depthOf(index) - depth);
  }

  /** Brings a character's piece into sight, if it is not. */
  reveal(position: number): void {
    const index = this.indexAt(position);
    if (index < 0) return;
    // Several pieces may share the character, and the keys go on from the one that was chosen.
    const isCursorThere = this.strip.pieces[this.cursor]?.span?.[0] === position;
    this.moveTo(isCursorThere ? this.cursor : index);
  }

  /** The piece with a character's token; else the next, or the last. */
  private indexAt(position: number): number {
    const { pieces } = this.strip;
    const index = pieces.findIndex(
      ({ span, tokens }) => tokens.length && span && span[1] > position,
    );
    return index < 0 ? pieces.findLastIndex(({ span }) => span) : index;
  }

  private topIndex(): number {
    if (!this.element.scrollTop) return -1;
    const drawn = this.strip.pieces.slice(0, this.strip.drawnCount);
    return drawn.findIndex((piece, index) => piece.span && this.depthOf(index) >= 0);
  }

  /** How far below the pane's upper edge a piece is. Its leading space may be a line higher. */
  private depthOf(index: number): number {
    const lines = [...this.strip.elementAt(index).getClientRects()];
    return (lines.at(-1)?.top ?? 0) - this.element.getBoundingClientRect().top;
  }

  // `scrollIntoView` would move the notebook too.
  private scrollBy(distance: number): void {
    const { element, strip } = this;
    const isShort = () =>
      element.scrollTop + distance + element.clientHeight > element.scrollHeight;
    while (distance > 0 && strip.drawnCount < strip.pieces.length && isShort())
      strip.extend(strip.drawnCount + BATCH);
    if (distance) element.scrollTop += distance;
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
    this.listener.select(this.strip.pieces[index]);
  }

  private moveTo(index: number): void {
    this.cursor = index;
    const depth = this.depthOf(index);
    const room =
      this.element.clientHeight - (this.strip.elementAt(index).getClientRects()[0]?.height ?? 0);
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

/** A scrolling box of items, for pointer and keyboard. It draws them as they come into sight. */
import { h } from "../shared/dom";
import { overlaps, type Span } from "./rows";

/** What a hover or a click is on. */
export interface Tokens {
  /** In the source; null if no source character produced the item. */
  span: Span | null;
  /** Indices into the row's tokens. */
  tokens: number[];
}

export interface Item extends Tokens {
  /** Items with equal keys look the same. */
  key: string;
  draw(): HTMLElement;
}

const MAX_SLACK = 20;
// An item this far past the drawn ones is drawn afresh, with only `LEAD` items before it.
const FAR = 400;
const LEAD = 200;

class ItemList {
  readonly element = h("div", { class: "strip" });
  items: Item[] = [];
  /** The index of the first item that is drawn. */
  start = 0;
  private limit: number;
  private slack = 0;
  private drawn: HTMLElement[] = [];
  private keys = new WeakMap<Element, string>();
  private marks = new Map<string, Span | number>();

  /** It draws `batch` items at first, and later only those that changed. */
  constructor(private batch: number) {
    this.limit = batch;
  }

  set(items: Item[]): void {
    // The drawn part keeps its last item across a small edit, so that its tail can be reused.
    const slack = this.slack + items.length - this.items.length;
    this.slack = Math.abs(slack) <= MAX_SLACK ? slack : 0;
    this.items = items;
    if (this.start >= items.length) this.start = 0;
    const wanted = items.slice(this.start, this.start + this.limit + this.slack);
    const { drawn } = this;
    const fits = (index: number) =>
      this.keys.get(drawn.at(index) as Element) === wanted.at(index)?.key;
    const common = Math.min(drawn.length, wanted.length);
    let head = 0;
    let tail = 0;
    while (head < common && fits(head)) head++;
    while (head + tail < common && fits(-1 - tail)) tail++;

    const fresh = wanted.slice(head, wanted.length - tail).map((item) => {
      const element = item.draw();
      this.keys.set(element, item.key);
      return element;
    });
    for (const old of drawn.splice(head, drawn.length - head - tail, ...fresh)) old.remove();
    if (head > 0) drawn[head - 1].after(...fresh);
    else this.element.prepend(...fresh);
    this.marks.forEach((where, name) => this.mark(name, where));
  }

  /** The index after the last item that is drawn. */
  get end(): number {
    return this.start + this.drawn.length;
  }

  drawLater(): void {
    this.draw(this.start, this.end + this.batch);
  }

  drawEarlier(): void {
    this.draw(Math.max(0, this.start - LEAD), this.end);
  }

  private draw(start: number, end: number): void {
    [this.start, this.limit, this.slack] = [start, end - start, 0];
    this.set(this.items);
  }

  /** Gives the class `name` to the items that overlap a span or have a token, and to no others. */
  mark(name: string, where: Span | number | null): void {
    if (where === null && !this.marks.delete(name)) return;
    if (where !== null) this.marks.set(name, where);
    const isThere = ({ span, tokens }: Item) =>
      typeof where === "number" ? tokens.includes(where) : overlaps(span, where);
    this.drawn.forEach((element, index) =>
      element.classList.toggle(name, isThere(this.items[this.start + index])),
    );
  }

  /** The index of the item that `target` is part of, or -1. */
  indexOf(target: EventTarget | null | undefined): number {
    const element = target instanceof Element && target.closest(".strip > *");
    const index = this.drawn.indexOf(element as HTMLElement);
    return index < 0 ? index : this.start + index;
  }

  elementAt(index: number): HTMLElement {
    if (index < this.start || index > this.end + FAR)
      this.draw(Math.max(0, index - LEAD), index + this.batch);
    else if (index >= this.end) this.draw(this.start, index + 1);
    return this.drawn[index - this.start];
  }
}

const BATCH = 60;
const LINE_DEPTH = 4;
const ABOVE_OPENING = 0.3;

export interface ItemListener {
  hover(item?: Tokens, anchor?: DOMRect): void;
  select(item?: Tokens): void;
}

export class Pane {
  readonly list = new ItemList(BATCH);
  readonly element: HTMLElement;
  // More items are drawn when one of these comes into sight.
  private start = h("div");
  private end = h("span");
  private observer: IntersectionObserver;
  private cursor = -1;
  private placedAt = -1;
  private opening = -1;

  constructor(
    className: string,
    label: string,
    private listener: ItemListener,
    signal: AbortSignal,
  ) {
    this.element = h(
      "div",
      {
        class: `pane ${className}`,
        tabindex: 0,
        role: "group",
        "aria-label": `${label}. Arrow keys move, Enter explains.`,
        onmouseover: ({ target }) => this.hover(this.list.indexOf(target)),
        onmouseleave: () => listener.hover(),
        onblur: () => listener.hover(),
        onclick: ({ target }) => this.choose(this.list.indexOf(target)),
        onkeydown: (event) => this.press(event),
      },
      this.start,
      this.list.element,
      this.end,
    );
    this.observer = new IntersectionObserver((entries) => this.grow(entries), {
      root: this.element,
      rootMargin: "10px",
    });
    signal.addEventListener("abort", () => this.observer.disconnect());
  }

  /** `opening` is the token that `revealOpening` goes to. */
  set(items: Item[], opening = -1): void {
    this.opening = opening;
    this.list.set(items);
    this.cursor = Math.min(this.cursor, items.length - 1);
    this.watchEnds();
  }

  /** The first character whose item is wholly in sight; 0 while nothing is scrolled. */
  get top(): number {
    return this.list.items[this.topIndex()]?.span?.[0] ?? 0;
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

  /** Puts a character's item `depth` pixels below the upper edge. */
  place(position: number, depth = LINE_DEPTH): void {
    const index = this.indexAt(position);
    if (position && index >= 0) return this.scrollBy(this.depthOf(index) - depth);
    if (this.list.start) this.list.elementAt(0);
    this.scrollBy(-this.element.scrollTop);
  }

  /** Brings a character's item into sight, if it is not. */
  reveal(position: number): void {
    const index = this.indexAt(position);
    if (index < 0) return;
    // Several items may share the character, and the keys go on from the one that was chosen.
    const isCursorThere = this.list.items[this.cursor]?.span?.[0] === position;
    this.moveTo(isCursorThere ? this.cursor : index);
  }

  /** A template's own tokens have no position in a comparison's text, so this goes by token. */
  revealOpening(): boolean {
    const index = this.list.items.findIndex(({ tokens }) => tokens.includes(this.opening));
    if (index >= 0) this.moveTo(index, ABOVE_OPENING);
    return index >= 0;
  }

  /** The item with a character's token; else the next, or the last. */
  private indexAt(position: number): number {
    const { items } = this.list;
    const index = items.findIndex(
      ({ span, tokens }) => tokens.length && span && span[1] > position,
    );
    return index < 0 ? items.findLastIndex(({ span }) => span) : index;
  }

  private topIndex(): number {
    const { items, start, end } = this.list;
    if (!this.element.scrollTop && !start) return -1;
    for (let index = start; index < end; index++)
      if (items[index].span && this.depthOf(index) >= 0) return index;
    return -1;
  }

  /** How far below the pane's upper edge an item is. Its leading space may be a line higher. */
  private depthOf(index: number): number {
    const lines = [...this.list.elementAt(index).getClientRects()];
    return (lines.at(-1)?.top ?? 0) - this.element.getBoundingClientRect().top;
  }

  // `scrollIntoView` would move the notebook too.
  private scrollBy(distance: number): void {
    const { element, list } = this;
    const isShort = () =>
      element.scrollTop + distance + element.clientHeight > element.scrollHeight;
    while (distance > 0 && list.end < list.items.length && isShort()) list.drawLater();
    if (distance) element.scrollTop += distance;
    this.placedAt = this.element.scrollTop;
    this.watchEnds();
  }

  private watchEnds(): void {
    this.observer.disconnect();
    if (this.list.start) this.observer.observe(this.start);
    if (this.list.end < this.list.items.length) this.observer.observe(this.end);
  }

  private grow(entries: IntersectionObserverEntry[]): void {
    const isNear = (edge: Element) =>
      entries.findLast(({ target }) => target === edge)?.isIntersecting;
    if (isNear(this.end)) this.list.drawLater();
    if (isNear(this.start)) {
      const first = this.list.start;
      const depth = this.depthOf(first);
      this.list.drawEarlier();
      this.scrollBy(this.depthOf(first) - depth);
    } else if (isNear(this.end)) this.watchEnds();
  }

  private hover(index: number): void {
    if (index < 0) return this.listener.hover();
    const anchor = this.list.elementAt(index).getBoundingClientRect();
    this.listener.hover(this.list.items[index], anchor);
  }

  private choose(index: number): void {
    this.cursor = index;
    this.listener.select(this.list.items[index]);
  }

  /** `above` is the share of the pane that is left above an item that had to be scrolled to. */
  private moveTo(index: number, above = 0.5): void {
    this.cursor = index;
    const depth = this.depthOf(index);
    const room =
      this.element.clientHeight - (this.list.elementAt(index).getClientRects()[0]?.height ?? 0);
    if (depth < 0 || depth > room) this.scrollBy(depth - room * above);
    else this.watchEnds();
  }

  private press(event: KeyboardEvent): void {
    const stops = this.list.items.flatMap(({ span, tokens }, index) =>
      span || tokens.length ? index : [],
    );
    const moves: Record<string, number | undefined> = {
      ArrowLeft: stops.findLast((index) => index < this.cursor) ?? stops[0],
      ArrowRight: stops.find((index) => index > this.cursor) ?? stops.at(-1),
      Home: stops[0],
      End: stops.at(-1),
    };
    const target = moves[event.key];
    if (target !== undefined) {
      this.moveTo(target);
      this.hover(this.cursor);
    } else if (event.key === "Enter" || event.key === " ") this.choose(this.cursor);
    else return;
    event.preventDefault();
  }
}

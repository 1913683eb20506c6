/** A table of any length that holds only the rows in sight, and asks for pages as they come up. */
import { keepScroll } from "../shared/controls";
import { fill, h } from "../shared/dom";
import { latest, type Binding, type Host } from "../shared/host";
import { afterPress } from "../shared/presses";
import type { Column } from "./columns";
import { PAGE, rowCount, type Entry, type Found, type Search, type VocabState } from "./state";

const ROW_HEIGHT = 28;
const VISIBLE_ROWS = 12;
const SPARE_ROWS = 4;
const KEPT_PAGES = 50;
// Browsers cap an element's height. Past this, a pixel of scrolling moves more than a pixel.
const MAX_HEIGHT = 15_000_000;

export class Grid {
  readonly element: HTMLElement;
  private header = h("div", { class: "line header", role: "row" });
  private rows = h("div", { class: "rows" });
  private body = h("div", { class: "body", role: "rowgroup" }, this.rows);
  private pages = new Map<number, Entry[]>();
  private search: Search = { query: "", options: {} };
  private total = 0;
  private cursor = -1;
  /** The row that was last toggled in this order of the rows. */
  private anchor: number | undefined;
  private awaited: number | undefined;
  private restoreScroll: () => void;
  private askPage: (params: Search & { page: number }) => void;

  constructor(
    private host: Host<VocabState>,
    private columns: Column[],
    sortBy: (column: Column) => void,
    private selected: () => void,
  ) {
    this.askPage = latest(host, "vocab.page", (entries: Entry[], { page, options, query }) => {
      if (options !== this.search.options || query !== this.search.query) return;
      if (this.pages.size >= KEPT_PAGES) this.pages.clear();
      this.pages.set(page, entries);
      this.awaited = undefined;
      this.selected();
    });
    fill(
      this.header,
      columns.map((column) => {
        const onclick = () => sortBy(column);
        const button = h("button", { onclick }, column.title);
        return h("div", { role: "columnheader", class: column.className }, button);
      }),
    );
    const style =
      `--columns:${columns.map(({ width }) => width).join(" ")};--row:${ROW_HEIGHT}px;` +
      `max-height:${(VISIBLE_ROWS + 1) * ROW_HEIGHT}px`;
    this.element = h(
      "div",
      {
        class: "grid",
        role: "grid",
        tabindex: 0,
        style,
        "aria-label": "Vocabulary",
        "aria-multiselectable": true,
        onscroll: () => afterPress(this, () => this.draw()),
        onkeydown: (event) => this.press(event),
      },
      h("div", { class: "sheet" }, this.header, this.body),
    );
    const position: Binding<number> = {
      get: () => Math.round((host.traits.get("_top") * ROW_HEIGHT) / this.scale),
      set: (pixels) => host.traits.set({ _top: (pixels * this.scale) / ROW_HEIGHT }),
      watch: (listener) => host.traits.watch("_top", listener),
    };
    this.restoreScroll = keepScroll(this.element, position, host.signal);
  }

  show(found: Found, search: Search): void {
    const { sort, descending } = search.options;
    this.search = search;
    this.total = rowCount(found);
    const first = Math.floor(found.top / PAGE);
    this.pages = new Map(
      [0, 1].map((n) => [first + n, found.rows.slice(n * PAGE, (n + 1) * PAGE)]),
    );
    this.awaited = undefined;
    this.cursor = -1;
    this.anchor = undefined;
    this.body.style.height = `${Math.min(this.total * ROW_HEIGHT, MAX_HEIGHT)}px`;
    // Rows that were not saved are left out above it.
    if (!this.host.live) this.host.traits.set({ _top: found.top });
    this.restoreScroll();
    this.element.ariaRowCount = String(this.total + 1);
    this.columns.forEach(({ name }, index) => {
      const order = descending ? "descending" : "ascending";
      this.header.children[index].ariaSort = name === sort ? order : null;
    });
  }

  draw(): void {
    const { scrollTop } = this.element;
    const top = scrollTop * this.scale;
    const first = Math.max(0, Math.floor(top / ROW_HEIGHT) - SPARE_ROWS);
    const count = Math.max(0, Math.min(this.total - first, VISIBLE_ROWS + 2 * SPARE_ROWS));
    const indices = Array.from({ length: count }, (_, offset) => first + offset);
    const selection = new Set(this.host.traits.get("selected_ids"));
    this.rows.style.translate = `0 ${first * ROW_HEIGHT - top + scrollTop}px`;
    fill(
      this.rows,
      indices.map((index) => this.line(index, selection)),
    );
    const missing = indices.find((index) => !this.entry(index));
    if (missing === undefined || Math.floor(missing / PAGE) === this.awaited) return;
    this.awaited = Math.floor(missing / PAGE);
    this.askPage({ ...this.search, page: this.awaited });
  }

  private get scale(): number {
    const inSight = VISIBLE_ROWS * ROW_HEIGHT;
    return Math.max(1, (this.total * ROW_HEIGHT - inSight) / (MAX_HEIGHT - inSight));
  }

  private entry(index: number): Entry | undefined {
    return this.pages.get(Math.floor(index / PAGE))?.[index % PAGE];
  }

  private line(index: number, selection: Set<number>): HTMLElement {
    const entry = this.entry(index);
    return h(
      "div",
      {
        class: index === this.cursor ? "line cursor" : "line",
        role: "row",
        "aria-rowindex": index + 2,
        "aria-selected": entry !== undefined && selection.has(entry.id),
        // A double click would select the row and clear it again.
        onclick: ({ shiftKey, detail }) => detail < 2 && this.choose(index, shiftKey),
      },
      entry ? this.cells(entry) : h("div", { class: "number muted" }, "…"),
    );
  }

  /** A finding also takes the room of the empty cells after it. */
  private cells(entry: Entry): HTMLElement[] {
    const cells = this.columns.map(({ className, cell }) =>
      h("div", { role: "gridcell", class: className }, cell(entry)),
    );
    const finding = this.columns.findIndex(({ name }) => name === "finding");
    if (!entry.finding) return cells;
    let span = 1;
    while (cells[finding + span]?.textContent === "") cells[finding + span++].hidden = true;
    cells[finding].style.gridColumn = `span ${span}`;
    return cells;
  }

  /** Toggles one row, or adds to the selection all from the last that was toggled. */
  private choose(index: number, isRange: boolean): void {
    const entry = this.entry(index);
    this.cursor = index;
    if (isRange && this.anchor !== undefined) {
      const [start, last] = [this.anchor, index].sort((a, b) => a - b);
      void this.addRange(start, last + 1);
    } else if (entry) {
      const ids = this.host.traits.get("selected_ids");
      this.anchor = index;
      this.select(
        ids.includes(entry.id) ? ids.filter((id) => id !== entry.id) : [...ids, entry.id],
      );
    }
  }

  /** Each range counts, however many wait for the kernel. */
  private async addRange(start: number, end: number): Promise<void> {
    const { host } = this;
    try {
      const ids = await host.request<number[]>("vocab.ids", { ...this.search, start, end });
      this.select([...new Set([...host.traits.get("selected_ids"), ...ids])]);
      host.report(this, null);
    } catch (error) {
      host.report(this, (error as Error).message);
    }
  }

  /** The row at the cursor, or without one the row that was selected last. */
  get current(): Entry | undefined {
    if (this.cursor >= 0) return this.entry(this.cursor);
    const last = this.host.traits.get("selected_ids").at(-1);
    return [...this.pages.values()].flat().find(({ id }) => id === last);
  }

  select(ids: number[]): void {
    this.host.traits.set({ selected_ids: ids });
    this.selected();
  }

  private press(event: KeyboardEvent): void {
    if (event.target !== this.element) return;
    const moves: Record<string, number> = {
      ArrowUp: this.cursor - 1,
      ArrowDown: this.cursor + 1,
      PageUp: this.cursor - VISIBLE_ROWS,
      PageDown: this.cursor + VISIBLE_ROWS,
      Home: 0,
      End: this.total - 1,
    };
    if (event.key in moves) this.moveTo(Math.max(0, Math.min(this.total - 1, moves[event.key])));
    else if (event.key === " " || event.key === "Enter")
      this.choose(Math.max(0, this.cursor), event.shiftKey);
    else if (event.key === "Escape") this.select([]);
    else return;
    event.preventDefault();
  }

  private moveTo(index: number): void {
    this.cursor = index;
    const highest = (index * ROW_HEIGHT) / this.scale;
    const lowest = highest - (this.element.clientHeight - 2 * ROW_HEIGHT) / this.scale;
    this.element.scrollTop = Math.max(lowest, Math.min(highest, this.element.scrollTop));
    this.selected();
  }
}

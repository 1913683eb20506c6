/** Searches the rows that a view saved, as `analysis/vocab_search.py` searches them all. */
import type { Answers } from "../shared/host";
import { PAGE, type About, type Entry, type Found, type Options, type Search } from "./state";

export interface VocabHeld {
  about: About;
  rows: { columns: string[]; data: unknown[][] };
  /** The search that was shown, its answer, and its rows among those held. */
  opening: Search & { top: number };
  found: Found | null;
  matches: number[];
  heldTop: number;
}

const LONGEST_BYTES = 16;
const STAND_INS: Record<string, string> = { "·": " ", "↵": "\n", "→": "\t", "␍": "\r" };

const keyOf = ({ query, options }: Search) =>
  JSON.stringify([query, Object.entries(options).sort()]);

function passes(entry: Entry, options: Options): boolean {
  const { kind, script, bytes, finding, min_count = -Infinity, max_count = Infinity } = options;
  return (
    (kind === undefined || entry.kind === kind) &&
    (script === undefined || entry.script === script) &&
    (bytes === undefined || Math.min(entry.bytes, LONGEST_BYTES) === bytes) &&
    (finding === undefined || (entry.finding ?? "none").split(", ").includes(finding)) &&
    (entry.count ?? 0) >= min_count &&
    (entry.count ?? 0) <= max_count
  );
}

function searched(entries: Entry[], query: string): Entry[] {
  if (!query) return entries;
  const [, ignoresCase, source] = /^\/(\(\?i\))?(.+)\/$/s.exec(query) ?? [];
  if (source) {
    const pattern = new RegExp(source, ignoresCase ? "iu" : "u");
    return entries.filter(({ text, token }) => pattern.test(text) || pattern.test(token));
  }
  const id = /^ *[0-9]{1,9} *$/.test(query) ? Number(query) : -1;
  const forms = [query, query.replace(/[·↵→␍]/g, (symbol) => STAND_INS[symbol])];
  const ranks: Entry[][] = [[], [], []];
  for (const entry of entries) {
    const { text, token } = entry;
    if (entry.id === id) ranks[0].push(entry);
    else if (forms.some((form) => [text, token].includes(form) || text === ` ${form}`))
      ranks[1].push(entry);
    else if (forms.some((form) => text.includes(form) || token.includes(form)))
      ranks[2].push(entry);
  }
  return ranks.flat();
}

/** Python orders strings by code point; JavaScript puts surrogates below U+E000. */
function sortKey(value: Entry[keyof Entry]): string | number | null {
  if (typeof value !== "string") return value ?? null;
  return value.replace(/[\ud800-\udbff]/g, "\uffff$&");
}

function sorted(entries: Entry[], { sort, descending }: Options): Entry[] {
  if (!sort) return entries;
  const sign = descending ? -1 : 1;
  return entries
    .map((entry) => ({ entry, key: sortKey(entry[sort]) }))
    .sort(({ key: a }, { key: b }) =>
      a === null || b === null
        ? Number(a === null) - Number(b === null)
        : sign * (Number(a > b) - Number(a < b)),
    )
    .map(({ entry }) => entry);
}

const tables = new WeakMap<VocabHeld, { byId: Map<number, Entry>; recent?: [string, Entry[]] }>();

function matching(held: VocabHeld, search: Search): Entry[] {
  const { columns, data } = held.rows;
  const entryOf = (row: unknown[]) =>
    Object.fromEntries(columns.map((name, index) => [name, row[index]])) as unknown as Entry;
  const table = tables.get(held) ?? {
    byId: new Map(data.map(entryOf).map((entry) => [entry.id, entry])),
  };
  tables.set(held, table);
  const key = keyOf(search);
  if (held.found && key === keyOf(held.opening) && table.recent?.[0] !== key)
    table.recent = [key, held.matches.flatMap((id) => table.byId.get(id) ?? [])];
  if (table.recent?.[0] !== key) {
    const passing = [...table.byId.values()].filter((entry) => passes(entry, search.options));
    table.recent = [key, sorted(searched(passing, search.query), search.options)];
  }
  return table.recent[1];
}

function search(held: VocabHeld, params: Search & { top: number }, live: boolean) {
  const isOpening = keyOf(params) === keyOf(held.opening);
  const isInPlace = isOpening && params.top === held.opening.top;
  if (live) return (isInPlace && held.found) || undefined;
  const entries = matching(held, params);
  const lengths = Array<number>(LONGEST_BYTES + 1).fill(0);
  const scripts = new Map<string, number>();
  for (const { bytes, script } of entries) {
    lengths[Math.min(bytes, LONGEST_BYTES)]++;
    scripts.set(script, (scripts.get(script) ?? 0) + 1);
  }
  const top = isInPlace ? held.heldTop : params.top;
  const start = Math.floor(top / PAGE) * PAGE;
  return {
    total: entries.length,
    lengths,
    scripts: [...scripts].sort((a, b) => b[1] - a[1]),
    top,
    rows: entries.slice(start, start + 2 * PAGE),
    saved: held.rows.data.length,
    isComplete:
      held.rows.data.length === held.about.size ||
      (isOpening && entries.length === held.found?.total),
  } satisfies Found;
}

export const vocabAnswers: Answers<VocabHeld> = {
  "vocab.search": search,
  "vocab.page": (held, params: Search & { page: number }, live) =>
    live ? undefined : matching(held, params).slice(params.page * PAGE, (params.page + 1) * PAGE),
  "vocab.ids": (held, params: Search & { start: number; end: number }, live) =>
    live
      ? undefined
      : matching(held, params)
          .slice(params.start, params.end)
          .map(({ id }) => id),
};

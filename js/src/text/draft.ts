/**
 * While a long text is typed in, only the part in sight is read. That is a draft: its counts are
 * the old ones, and its ends, which are out of sight, lack their context.
 */
import { codePoints, succeeded, unitIndex, type Reading, type Row, type Span } from "./rows";

const LONG_TEXT = 6000;
const MARGIN = 300;
// As in `widgets/text/tokenized.py`, so that the part is read at once.
const WINDOW = 3000;

export interface Draft {
  /** Where the part starts in the text, and whether it reaches the end. */
  start: number;
  isLast: boolean;
  text: string;
}

/** The part from the last window's start to past `last`, if a draft would do. */
export function draftOf(text: string, old: Reading, caret: number, last: number): Draft | null {
  const [start] = old.window;
  const end = Math.max(caret, last) + MARGIN;
  if (text.length < LONG_TEXT || caret <= start || Math.min(end, text.length) > start + WINDOW)
    return null;
  const rest = text.slice(unitIndex(text, start));
  const length = unitIndex(rest, end - start);
  return { start, isLast: length >= rest.length, text: rest.slice(0, length) };
}

function placed(row: Row, old: Row, { start, isLast }: Draft): Row {
  const shift = ([from, to]: Span): Span => [from + start, to + start];
  // A template's tokens belong at the ends of the whole text.
  const first = start ? Math.max(0, row.spans.findIndex(Boolean)) : 0;
  const end = isLast ? undefined : row.spans.findLastIndex(Boolean) + 1;
  const trimmed = Object.entries(row.trimmed).map(([token, span]) => [+token - first, shift(span)]);
  return {
    ...old,
    start,
    text: row.text,
    fates: row.fates,
    dropped: row.dropped.map(([from, to, stage]) => [...shift([from, to]), stage]),
    ids: row.ids.slice(first, end),
    stored: row.stored.slice(first, end),
    texts: row.texts.slice(first, end),
    kinds: row.kinds.slice(first, end),
    spans: row.spans.slice(first, end).map((span) => span && shift(span)),
    trimmed: Object.fromEntries(trimmed),
    values: row.values && {
      texts: row.values.texts.slice(first, end),
      labels: row.values.labels.slice(first, end),
      colours: row.values.colours.slice(first, end),
    },
    model: row.model,
  };
}

/** The reading of a draft's part, in its place in the whole text. */
export function withDraft(old: Reading, part: Reading, draft: Draft): Reading {
  const rows = part.rows.map((row, index) => {
    const before = old.rows[index];
    if (!succeeded(row)) return row;
    return succeeded(before) ? placed(row, before, draft) : before;
  });
  const strips = part.strips.map((strip) => ({ ...strip, start: draft.start, stretches: [] }));
  return { ...old, rows, strips, window: [draft.start, draft.start + codePoints(draft.text)] };
}

/** What a hover says, and the words and marks for a row's counts. */
import { h, type Child } from "../shared/dom";
import { integer, plural } from "../shared/format";
import { visible } from "../shared/visible";
import { fatesIn, idLabel, tokenText } from "./chips";
import { overlaps, toSource, type Counts, type Row } from "./rows";
import type { Piece } from "./strip";

const MOST_TOKENS = 6;

function tokenLine(row: Row, token: number): Child {
  const [kind, span] = [row.kinds[token], row.spans[token]];
  const offsets = row.trimmed[token] ?? span;
  const remarks = [
    kind !== "normal" && kind !== "no id" && kind,
    span && fatesIn(row, span).includes("1") && "changed",
    row.overhead.includes(token) && "template",
  ];
  return [
    h("span", {}, tokenText(row, token)),
    h("span", {}, row.ids[token] >= 0 && "id ", h("b", {}, idLabel(row.ids[token]))),
    h("span", {}, "stored ", h("bdi", { class: "stored" }, visible(row.stored[token]))),
    h("span", {}, offsets && `span ${offsets[0]}–${offsets[1]}`),
    h("span", {}, remarks.filter(Boolean).join(", ")),
  ];
}

/** Empty if there is nothing to say, as of a space between words. */
export function describe(row: Row, { tokens, span }: Piece): Child[] {
  const lines = tokens.slice(0, MOST_TOKENS).map((token) => tokenLine(row, token));
  const stages = row.dropped
    .filter(([start, end]) => overlaps(toSource(row, [start, end]), span))
    .map(([, , stage]) => stage);
  const rest = tokens.length - MOST_TOKENS;
  return [
    lines.length > 0 && h("div", { class: "token-lines" }, lines),
    rest > 0 && h("div", { class: "muted" }, `and ${plural(rest, "more token")}`),
    ...[...new Set(stages)].map((stage) => h("div", { class: "loss" }, `Dropped by ${stage}`)),
  ].filter(Boolean);
}

const MARKS = ["unknown", "dropped", "changed", "inserted", "overhead"] as const;

function sample(mark: string): Child {
  return h("span", { class: `sample ${mark}` }, mark === "overhead" ? "template" : mark);
}

/** Those of `marks` that occur, each named as it is drawn: a legend too. */
export function markCounts(counts: Counts, marks: (typeof MARKS)[number][]): Child {
  return marks
    .filter((mark) => counts[mark])
    .map((mark, index) => [index ? ", " : ": ", integer(counts[mark] ?? 0), " ", sample(mark)]);
}

export function legend(rows: Row[]): Child[] {
  return MARKS.filter((mark) => rows.some((row) => row.counts[mark])).map(sample);
}

/** A chip per token and per run of dropped text, their tooltip, and the legend of the marks. */
import { h, type Child } from "../shared/dom";
import { integer, plural } from "../shared/format";
import { visible } from "../shared/visible";
import { isCut, partCounts, partOf } from "./chat";
import { countPicture, styleOf, type Group, type Style } from "./marks";
import type { Item, Tokens } from "./pane";
import { overlaps, toSource, type Row, type Span } from "./rows";

function idLabel(id: number): string {
  return id < 0 ? "no id" : String(id);
}

function tokenText(row: Row, token: number): Child {
  return h("bdi", {}, visible(row.texts[token], row.kinds[token] === "byte"));
}

function fatesIn(row: Row, [start, end]: Span): string {
  return row.fates.slice(Math.max(0, start - row.start), end - row.start);
}

function chip({ class: name, style }: Style, text: Child, note: string): HTMLElement {
  return h("span", { class: `chip ${name}`, style }, text, h("small", {}, note));
}

export function tokenChip(row: Row, token: number, tint = 0): Item {
  const [kind, span] = [row.kinds[token], row.spans[token]];
  const style = styleOf(row, [token], tint);
  if (kind === "inserted") style.class = style.class.replace(/^token tint-\d/, kind);
  else if (kind !== "unknown" && span && fatesIn(row, span).includes("1"))
    style.class += " changed";
  const note = row.values ? (row.values.labels[token] ?? "\u00a0") : idLabel(row.ids[token]);
  return {
    span: span && span[0] < span[1] ? toSource(row, span) : null,
    tokens: [token],
    key: `${style.class}${style.style} ${note} ${row.texts[token]}`,
    draw: () => chip(style, tokenText(row, token), note),
  };
}

/** Each chip takes the colour of its token's group. */
export function chipsOf(row: Row, groups: Group[]): Item[] {
  const tints = new Map(groups.flatMap(({ tokens, tint }) => tokens.map((token) => [token, tint])));
  const characters = row.dropped.length ? Array.from(row.text) : [];
  const chips: Item[] = [];
  let next = 0;

  function addDroppedBefore(position: number): void {
    for (; next < row.dropped.length && row.dropped[next][0] < position; next++) {
      const [start, end] = row.dropped[next];
      const text = characters.slice(start - row.start, end - row.start).join("");
      const draw = () => chip({ class: "dropped" }, h("bdi", {}, visible(text)), "dropped");
      chips.push({ span: [start, end], tokens: [], key: `dropped ${text}`, draw });
    }
  }

  let inText = false;
  row.spans.forEach((span, token) => {
    if (span || inText) addDroppedBefore(span ? span[0] : Infinity);
    inText ||= span !== null;
    chips.push(tokenChip(row, token, tints.get(token)));
  });
  addDroppedBefore(Infinity);
  return chips;
}

const MOST_TOKENS = 6;

/** The classes of the marks, and their names. */
const MARKS = {
  unknown: "unknown",
  dropped: "dropped",
  changed: "changed",
  inserted: "inserted",
  assistant: "assistant",
  content: "other content",
  overhead: "template",
};
type Mark = keyof typeof MARKS;
type MarkCounts = Partial<Record<Mark, number | null>>;

function tokenLine(row: Row, token: number): Child {
  const [kind, span] = [row.kinds[token], row.spans[token]];
  const offsets = row.trimmed[token] ?? span;
  const [part, value] = [partOf(row, token), row.values?.texts[token]];
  const remarks = [
    kind !== "normal" && kind !== "no id" && kind,
    span && fatesIn(row, span).includes("1") && "changed",
    part && MARKS[part],
    isCut(row, token) && "cut",
    value === null && !row.model && "no value",
  ];
  return [
    h("span", {}, tokenText(row, token)),
    h("span", {}, row.ids[token] >= 0 && "id ", h("b", {}, idLabel(row.ids[token]))),
    h("span", {}, "stored ", h("bdi", { class: "stored" }, visible(row.stored[token]))),
    h("span", {}, offsets && `span ${offsets[0]}–${offsets[1]}`),
    h(
      "span",
      {},
      value && [!row.model && "value ", h("b", {}, h("bdi", {}, value)), " "],
      remarks.filter(Boolean).join(", "),
    ),
  ];
}

/** Empty if there is nothing to say, as of a space between words. */
export function describe(row: Row, { tokens, span }: Tokens): Child[] {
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

function sample(mark: Mark): Child {
  return h("span", { class: `sample ${mark}` }, MARKS[mark]);
}

function marksIn(counts: MarkCounts): Mark[] {
  return (Object.keys(MARKS) as Mark[]).filter((mark) => counts[mark]);
}

/** The marks that occur, each counted and named as it is drawn: a legend too. */
export function markCounts(counts: MarkCounts): Child {
  return marksIn(counts).map((mark, index) => [
    index ? ", " : ": ",
    integer(counts[mark] ?? 0),
    " ",
    sample(mark),
  ]);
}

/** A chat's three parts, which add up to its tokens: "8 template". */
export function partLabels(row: Row): string[] {
  const counts: MarkCounts = partCounts(row);
  return marksIn(counts).map((mark) => `${integer(counts[mark] ?? 0)} ${MARKS[mark]}`);
}

export function legend(rows: Row[]): Child[] {
  const marks = rows.flatMap((row) => marksIn({ ...row.counts, ...(row.chat && partCounts(row)) }));
  return [...new Set(marks)].map(sample);
}

/** What the numbers below the text mean, if there are any. */
export function countKey(groups: Group[]): Child {
  const count = groups.find(({ tokens }) => tokens.length > 1)?.tokens.length;
  if (!count) return null;
  const number = h("span", { class: "sample count", style: countPicture(count) });
  return [number, " tokens share the characters above the number"];
}

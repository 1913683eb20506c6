/** The marks on a text's characters. They are backgrounds only, so that shaping is untouched. */
import { h } from "../shared/dom";
import { chatClass } from "./chat";
import type { Item } from "./pane";
import { FATES, codePoints, toSource, type Row, type Span } from "./rows";

export interface Grapheme {
  text: string;
  start: number;
  end: number;
}

export interface Group {
  /** In the row's text. */
  span: Span;
  graphemes: Grapheme[];
  /** Empty for text that no token covers. */
  tokens: number[];
  tint: number;
}

const TINTS = 4;

const segmenter = new Intl.Segmenter(undefined, { granularity: "grapheme" });

// The rows of a comparison mostly have the same text.
let recent = { text: "", start: 0, graphemes: [] as Grapheme[] };

function graphemesOf({ text, start }: Row): Grapheme[] {
  if (recent.text !== text || recent.start !== start) {
    let end = start;
    const graphemes = Array.from(segmenter.segment(text), ({ segment }) => ({
      text: segment,
      start: end,
      end: (end += segment.length === 1 ? 1 : codePoints(segment)),
    }));
    recent = { text, start, graphemes };
  }
  return recent.graphemes;
}

/** Arabic lam and alef are one glyph, of which the second would get no width. */
function isLigature(before: Grapheme | undefined, { text }: Grapheme): boolean {
  return before?.text[0] === "\u0644" && /^[\u0622\u0623\u0625\u0627\u0671]/.test(text);
}

/**
 * Splits a row's text where its tokens meet, but never inside a grapheme: that would break the
 * shaping of Indic and Arabic scripts and of emoji. Tokens that share a grapheme share a group.
 */
export function groupsOf(row: Row): Group[] {
  const placed = row.spans
    .flatMap((span, token) =>
      span && span[0] < span[1] && row.kinds[token] !== "inserted" ? { span, token } : [],
    )
    .sort((a, b) => a.span[0] - b.span[0]);
  const groups: Group[] = [];
  let next = 0;
  let reach = -1;
  for (const grapheme of graphemesOf(row)) {
    let group = groups.at(-1);
    const startsToken = next < placed.length && placed[next].span[0] < grapheme.end;
    const isFree = reach <= grapheme.start && !isLigature(group?.graphemes.at(-1), grapheme);
    if (!group || (isFree && (startsToken || group.tokens.length > 0))) {
      group = { span: [grapheme.start, grapheme.end], graphemes: [], tokens: [], tint: 0 };
      groups.push(group);
    }
    group.graphemes.push(grapheme);
    group.span[1] = grapheme.end;
    for (; next < placed.length && placed[next].span[0] < grapheme.end; next++) {
      group.tokens.push(placed[next].token);
      reach = Math.max(reach, placed[next].span[1]);
    }
  }
  tint(groups.filter(({ tokens }) => tokens.length));
  return groups;
}

/** Colours follow the text, not the order: an edit recolours only its neighbours. */
function tint(groups: Group[]): void {
  let previous = -1;
  for (const group of groups) {
    let sum = 0;
    for (const { text } of group.graphemes) if (text !== " ") sum += text.codePointAt(0) ?? 0;
    previous = group.tint = (sum + Number(sum % TINTS === previous)) % TINTS;
  }
}

export interface Style {
  class: string;
  style?: string;
}

/** A group's text and its marks. */
export interface MarkedText {
  /** In the source. */
  span: Span | null;
  tokens: number[];
  text: string;
  style: Style;
  /** An outer span for what is drawn below the line: a count of tokens, or a tick. */
  note?: Style;
  /** The text in stretches, each with the class of a mark of its own, or with none. */
  runs: { class: string; text: string }[];
}

const RIGHT_TO_LEFT =
  /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]/u;
const ODD_CHARACTER = /[^\S ]|[\p{Cc}\p{Default_Ignorable_Code_Point}]| {2}|^ $/u;
const WHITESPACE: Record<string, string> = {
  "\n": "newline",
  "\r\n": "newline",
  "\r": "return",
  "\t": "tab",
};

function whitespaceClass(text: string, isPlainSpace: boolean): string {
  if (text in WHITESPACE) return WHITESPACE[text];
  if (/^\p{White_Space}$/u.test(text)) return isPlainSpace ? "" : "blank";
  return /^[\p{Cc}\p{Default_Ignorable_Code_Point}]+$/u.test(text) ? "unseen" : "";
}

function fateClass(row: Row, { start, end }: Grapheme): string {
  const fates = Array.from(row.fates.slice(start - row.start, end - row.start), Number);
  const worst = Math.max(...fates);
  return worst ? FATES[worst] : "";
}

function runsOf(row: Row, { graphemes, tokens }: Group): MarkedText["runs"] {
  const runs: MarkedText["runs"] = [];
  graphemes.forEach((grapheme, index) => {
    const beside = [graphemes[index - 1]?.text, graphemes[index + 1]?.text];
    const isToken = graphemes.length === 1 && tokens.length > 0;
    const isPlainSpace = grapheme.text === " " && !beside.includes(" ") && !isToken;
    const whitespace = whitespaceClass(grapheme.text, isPlainSpace);
    const className = `${fateClass(row, grapheme)} ${whitespace}`.trim();
    const last = runs.at(-1);
    if (last?.class === className && !whitespace) last.text += grapheme.text;
    else runs.push({ class: className, text: grapheme.text });
  });
  return runs;
}

/** The count is a picture, since even a positioned pseudo-element would interrupt shaping. */
export function countPicture(count: number): string {
  const picture =
    `<svg xmlns='http://www.w3.org/2000/svg' width='30' height='10'><style>text{fill:%23505866}` +
    `@media(prefers-color-scheme:dark){text{fill:%23c5cbd5}}</style><text x='15' y='8.5' ` +
    `font-size='9' font-family='sans-serif' text-anchor='middle'>${count}</text></svg>`;
  return `--count:url("data:image/svg+xml,${picture}")`;
}

/** Tokens that share characters share their width, in stripes. */
function valueStyle(colours: string[], isReversed: boolean): string {
  const stripe = 100 / colours.length;
  const stops = colours.map((colour, index) => `${colour} 0 ${(index + 1) * stripe}%`);
  return `background:linear-gradient(to ${isReversed ? "left" : "right"},${stops.join()})`;
}

/** For a chip, or for the characters of one or more tokens. */
export function styleOf(row: Row, tokens: number[], tint: number, isReversed = false): Style {
  const isUnknown = tokens.some((token) => row.kinds[token] === "unknown");
  const colours = row.values?.colours;
  return {
    class: `token tint-${tint}${isUnknown ? " unknown" : ""}${chatClass(row, tokens)}${colours ? " valued" : ""}`,
    style:
      colours &&
      valueStyle(
        tokens.map((token) => colours[token]),
        isReversed,
      ),
  };
}

/** `isUnshared`: another tokenizer has no boundary where the group starts. */
export function markedText(row: Row, group: Group, isUnshared = false): MarkedText {
  const { span, tokens } = group;
  const text = group.graphemes.map((grapheme) => grapheme.text).join("");
  const fates = row.fates.slice(span[0] - row.start, span[1] - row.start);
  const isPlain = !/[^0]/.test(fates) && !ODD_CHARACTER.test(text);
  const isReversed = RIGHT_TO_LEFT.test(text);
  let below = tokens.length > 1 ? ` several tint-${group.tint}` : "";
  if (below && (row.chat || row.values)) below += " plain";
  if (isUnshared) below += isReversed ? " disputed rtl" : " disputed";
  const count = tokens.length > 1 ? countPicture(tokens.length) : undefined;
  return {
    span: toSource(row, span),
    tokens,
    text,
    style: tokens.length ? styleOf(row, tokens, group.tint, isReversed) : { class: "gap" },
    note: below ? { class: `noted${below}`, style: count } : undefined,
    runs: isPlain ? [{ class: "", text }] : runsOf(row, group),
  };
}

/** A group in a pane. Most are never scrolled to, so its marks are found when it is drawn. */
class GroupItem implements Item {
  readonly span: Span | null;
  readonly tokens: number[];
  private known: MarkedText | undefined;

  constructor(
    private row: Row,
    private group: Group,
    private isUnshared: (group: Group) => boolean,
  ) {
    this.span = toSource(row, group.span);
    this.tokens = group.tokens;
  }

  private get marked(): MarkedText {
    return (this.known ??= markedText(this.row, this.group, this.isUnshared(this.group)));
  }

  get key(): string {
    const { style, note, runs } = this.marked;
    const content = runs.map((run) => `${run.class}|${run.text}`).join("|");
    return `${style.class}${style.style} ${note?.class} ${this.tokens.length} ${content}`;
  }

  draw(): HTMLElement {
    const { style, note, runs } = this.marked;
    const spans = runs.map((run) =>
      run.class ? h("span", { class: run.class }, run.text) : run.text,
    );
    const element = h("span", { ...style }, spans);
    return note ? h("span", { ...note }, element) : element;
  }
}

// It makes each line a block of its own, so that an edit lays out and paints only that one.
const LINE_END: Item = { span: null, tokens: [], key: "line end", draw: () => h("div") };

/** A row's marked text as a pane's items. */
export function itemsOf(row: Row, groups: Group[], isUnshared: (group: Group) => boolean): Item[] {
  const items: Item[] = [];
  for (const group of groups) {
    items.push(new GroupItem(row, group, isUnshared));
    if (group.graphemes.at(-1)?.text.endsWith("\n")) items.push(LINE_END);
  }
  return items;
}

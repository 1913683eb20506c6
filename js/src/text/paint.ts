/** Draws a group over its own characters, with backgrounds only, so that shaping is untouched. */
import { h, type Child } from "../shared/dom";
import type { Grapheme, Group } from "./groups";
import { FATES, toSource, type Row } from "./rows";
import type { Piece } from "./strip";

const RIGHT_TO_LEFT =
  /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]/u;
const ODD_CHARACTER = /[^\S ]|[\p{Cc}\p{Default_Ignorable_Code_Point}]| {2}|^ $/u;

function whitespaceClass(text: string, isPlainSpace: boolean): string {
  if (/[\r\n]/.test(text)) return "newline";
  if (/^\p{White_Space}$/u.test(text)) return isPlainSpace ? "" : text === "\t" ? "tab" : "blank";
  return /^[\p{Cc}\p{Default_Ignorable_Code_Point}]+$/u.test(text) ? "unseen" : "";
}

function fateClass(row: Row, { start, end }: Grapheme): string {
  const fates = Array.from(row.fates.slice(start - row.start, end - row.start), Number);
  const worst = Math.max(...fates);
  return worst ? FATES[worst] : "";
}

/** The group's text, with a span around each stretch that needs a mark of its own. */
function marked(row: Row, { graphemes, tokens }: Group): Child[] {
  const runs: { className: string; text: string }[] = [];
  graphemes.forEach((grapheme, index) => {
    const beside = [graphemes[index - 1]?.text, graphemes[index + 1]?.text];
    const isToken = graphemes.length === 1 && tokens.length > 0;
    const isPlainSpace = grapheme.text === " " && !beside.includes(" ") && !isToken;
    const whitespace = whitespaceClass(grapheme.text, isPlainSpace);
    const className = `${fateClass(row, grapheme)} ${whitespace}`.trim();
    const last = runs.at(-1);
    if (last?.className === className && !whitespace) last.text += grapheme.text;
    else runs.push({ className, text: grapheme.text });
  });
  return runs.map(({ className, text }) =>
    className ? h("span", { class: className }, asEdited(text)) : text,
  );
}

/** A text area shows a lone carriage return as a line break. The length stays the same. */
export function asEdited(text: string): string {
  return text.replace(/\r(?!\n)/g, "\n");
}

/** The count is a picture, since even a positioned pseudo-element would interrupt shaping. */
function countPicture(count: number): string {
  const picture =
    `<svg xmlns='http://www.w3.org/2000/svg' width='30' height='10'><text x='15' y='8.5' ` +
    `font-size='9' font-family='sans-serif' text-anchor='middle' fill='%23808896'>${count}</text></svg>`;
  return `--count:url("data:image/svg+xml,${picture}")`;
}

export function paint(row: Row, groups: Group[], isDisputed?: (group: Group) => boolean): Piece[] {
  const overhead = new Set(row.overhead);
  return groups.map((group) => {
    const { span, tokens } = group;
    const text = group.graphemes.map((grapheme) => grapheme.text).join("");
    const fates = row.fates.slice(span[0] - row.start, span[1] - row.start);
    let className = tokens.length ? `token tint-${group.tint}` : "gap";
    if (tokens.some((token) => row.kinds[token] === "unknown")) className += " unknown";
    if (overhead.has(tokens[0])) className += " overhead";
    let below = tokens.length > 1 ? " several" : "";
    if (isDisputed?.(group)) below += RIGHT_TO_LEFT.test(text) ? " disputed rtl" : " disputed";
    return {
      span: toSource(row, span),
      tokens,
      key: `${className}${below} ${tokens.length} ${fates} ${text}`,
      draw() {
        const isPlain = !/[^0]/.test(fates) && !ODD_CHARACTER.test(text);
        const element = h("span", { class: className }, isPlain ? text : marked(row, group));
        const style = tokens.length > 1 && countPicture(tokens.length);
        return below ? h("span", { class: `noted${below}`, style }, element) : element;
      },
    };
  });
}

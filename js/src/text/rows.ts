/** The kernel's replies about a text. Positions count code points, as Python does. */
import type { Badge, Flag } from "../shared/badges";
import { h, type Child } from "../shared/dom";

export type Span = [start: number, end: number];

/** `markup.Element`. A string is text. */
export type Markup = string | [tag: "div", attributes: Record<string, string>, children: Markup[]];

/** The traits of `widgets/text/base.py`. */
export interface TextState {
  text: string;
  selection: Span | null;
  _special_tokens: boolean;
  _top: number | null;
  /** -1 while each pane shows its chat's opening token. */
  _pane_top: number | null;
  _clicked: { name: string; span: Span | null; token: number | null } | null;
  /** Set by an outer view: where a chat is cut, in place of its own limit. */
  _limit?: number | null;
}

export interface Counts {
  tokens: number;
  characters: number;
  unknown: number;
  dropped: number;
  changed: number;
  inserted: number;
  /** Null for plain text, and where the mask cannot be told. */
  assistant: number | null;
  /** A template's tokens that are not the assistant's; null for plain text. */
  overhead: number | null;
}

/** Positions count the tokens of the whole chat. */
export interface ChatFacts {
  assistant: Span[];
  /** What truncation leaves, and whether a limit cuts from the start. */
  kept: Span;
  keepsEnd: boolean;
  /** The source position of every eighth token. */
  positions: number[];
  notes: string[];
  noMask: string | null;
}

/** One tokenizer's view of a window of its text. */
export interface Row {
  name: string;
  counts: Counts;
  flags: Flag[];
  badges: Badge[];
  /** The ids were given, so no text was there to be lost. */
  given: boolean;
  start: number;
  text: string;
  /** A digit per character of `text`, indexing `FATES`. */
  fates: string;
  /** The runs that were dropped, and the stage that did it. */
  dropped: [...Span, stage: string][];
  /** In a comparison of chats, each message's span in this row and its start in the source. */
  links: [...Span, sourceStart: number][] | null;
  /** The index of the window's first token in the whole encoding. */
  first: number;
  ids: number[];
  stored: string[];
  texts: string[];
  kinds: string[];
  /** The characters that each token came from; null for a template's token. */
  spans: (Span | null)[];
  /** By token index, the encoding's offsets where they are not its span. */
  trimmed: Record<number, Span>;
  /** The indices of the tokens that a chat's template produced. */
  overhead: number[];
  chat: ChatFacts | null;
  /** By token, what the user gave to show or a model's bits: in full, in short, and as a colour. */
  values: { texts: (string | null)[]; labels: (string | null)[]; colours: string[] } | null;
  model: ModelFacts | null;
}

/** What a row's model has answered so far. */
export interface ModelFacts {
  pending: number;
  error: string | null;
  summary: string | null;
  /** The likeliest tokens after the text. */
  next: Markup | null;
}

/** Which of two models is more surprised, on each stretch of a window of the text. */
export interface Strip {
  names: [string, string];
  /** The style that stands for each of the two. */
  key: [string, string];
  start: number;
  text: string;
  stretches: [...Span, style: string, bits: string[]][];
}

export interface FailedRow {
  name: string;
  error: string;
}

export interface Reading {
  rows: (Row | FailedRow)[];
  /** What was asked. */
  top: number;
  special: boolean;
  window: Span;
  characters: number;
  /** The text stands for a chat, or for tokens or values that were given. */
  fixed: boolean;
  legend: Markup | null;
  strips: Strip[];
  /** The number of answers that models have yet to give. */
  pending: number;
}

export const FATES = ["kept", "changed", "dropped", "unknown"] as const;

export function build(markup: Markup | null): Child {
  if (!Array.isArray(markup)) return markup;
  const [tag, attributes, children] = markup;
  return h(tag, attributes, children.map(build));
}

export function succeeded(row: Row | FailedRow): row is Row {
  return !("error" in row);
}

export function overlaps(a: Span | null, b: Span | null): boolean {
  return a !== null && b !== null && a[0] < b[1] && b[0] < a[1];
}

/** The part of a row's span that is source text, in the source's positions. */
export function toSource(row: Row, span: Span | null): Span | null {
  if (!row.links || !span) return span;
  const link = row.links.find(([start, end]) => overlaps([start, end], span));
  if (!link) return null;
  const [start, end, sourceStart] = link;
  const shift = sourceStart - start;
  return [Math.max(span[0], start) + shift, Math.min(span[1], end) + shift];
}

export function codePoints(text: string): number {
  return text.length - (text.match(/[\u{10000}-\u{10ffff}]/gu)?.length ?? 0);
}

/** The UTF-16 index of a code point position. */
export function unitIndex(text: string, position: number): number {
  let index = 0;
  for (; position > 0; position--) index += (text.codePointAt(index) ?? 0) > 0xffff ? 2 : 1;
  return index;
}

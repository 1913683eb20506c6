/** A token's text with its whitespace, invisible characters and partial bytes made visible. */
import { h, type Child } from "./dom";

const SYMBOLS: Record<string, string> = { " ": "·", "\n": "↵", "\t": "→", "\r": "␍" };
const NAMES: Record<string, string> = {
  "\u00a0": "NBSP",
  "\u00ad": "SHY",
  "\u200b": "ZWSP",
  "\u200c": "ZWNJ",
  "\u200d": "ZWJ",
  "\u200e": "LRM",
  "\u200f": "RLM",
  "\ufe0f": "VS16",
  "\ufeff": "BOM",
};

const UNSEEN = /([\p{White_Space}\p{Cc}\p{Default_Ignorable_Code_Point}]|<0x[0-9A-F]{2}>)/u;

const LONE_MARK = /(?<=^|\s)(?=\p{M})(?!\p{Default_Ignorable_Code_Point})/gu;

function standIn(unseen: string): Child {
  if (unseen in SYMBOLS) return h("span", { class: "space" }, SYMBOLS[unseen]);
  if (unseen.startsWith("<")) return h("span", { class: "code" }, unseen.slice(3, 5));
  const hex = (unseen.codePointAt(0) ?? 0).toString(16).toUpperCase().padStart(4, "0");
  return h("span", { class: "code" }, NAMES[unseen] ?? `U+${hex}`);
}

/** With `hasBytes`, `<0xE0>` is a partial byte; without, it is those six characters. */
export function visible(text: string, hasBytes = false): Child[] {
  // Fonts differ on whether they give a lone mark a circle to sit on.
  return text
    .replace(LONE_MARK, "◌")
    .split(UNSEEN)
    .map((part, index) => (index % 2 && (hasBytes || part[0] !== "<") ? standIn(part) : part));
}

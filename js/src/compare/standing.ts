/** Which rows are cheapest. A tokenizer that loses text looks cheap, so it never gets the badge. */
import type { Row } from "../text/rows";

export interface Standing {
  /** The greatest token count among the rows that are on. */
  most: number;
  /** Set for the cheapest rows that have no flaw. */
  badge: string | null;
}

export function standing(row: Row, rows: Row[]): Standing {
  const tokens = (some: Row[]) => some.map((each) => each.counts.tokens);
  const count = row.counts.tokens;
  const most = Math.max(...tokens(rows));
  const sound = rows.filter(({ flaws }) => !flaws.length);
  const isBest = sound.includes(row) && count === Math.min(...tokens(sound));
  const isTie = sound.length === rows.length && count === most;
  // A template with a note left something out, so the rows do not price the same conversation.
  if (!isBest || isTie || rows.some(({ chat }) => chat?.notes.length)) return { most, badge: null };
  if (sound.length === 1) return { most, badge: "only one without loss" };
  return { most, badge: count === Math.min(...tokens(rows)) ? "fewest" : "fewest without loss" };
}

/** CompareView: several tokenizers on one text, their configs, and their vocabularies. */
import { tabs } from "../shared/controls";
import { bound, withParams, within, type Answers, type Host } from "../shared/host";
import { textAnswers, type HeldText } from "../text/answers";
import textStyles from "../text/text.css";
import { searched } from "../vocab/search";
import styles from "./compare.css";
import { configsTab, type Configs } from "./configs";
import { PAGE, overlapTab, type Overlap, type Page, type Scripts, type Token } from "./overlap";
import { Switches, type CompareState, type Listing, type Pair, type Picked } from "./state";
import { tokensTab } from "./tokens";

export { compareState, type CompareState } from "./state";
export const compareStyles = textStyles + styles;

/** A tab whose data was not saved is left out. */
export function mountCompare(root: HTMLElement, outer: Host<CompareState>, picked?: Picked): void {
  const host = withParams(outer, (params) => {
    const chat = outer.traits.get("_chat");
    return chat && "text" in params ? { chat } : {};
  });
  const switches = new Switches(bound(host.traits, "_off"));
  const builders = {
    Tokens: () => tokensTab(host, switches, picked).element,
    ...(host.can("compare.configs") && { Configs: () => configsTab(host, switches) }),
    ...(host.can("compare.overlap") && { Overlap: () => overlapTab(host, switches, picked) }),
  };
  root.classList.add("compare-view");
  root.append(tabs(builders, bound(host.traits, "_tab")));
}

export interface HeldComparison extends HeldText {
  chat?: string | null;
  configs?: Configs;
  overlap?: Overlap;
  pair?: Pair & { scripts: Scripts; lists: (Listing & Page)[] };
}

function pairOf({ pair }: HeldComparison, { a, b }: Pair): HeldComparison["pair"] {
  return pair?.a === a && pair.b === b ? pair : undefined;
}

/** The tokens that `query` finds in either vocabulary. */
function found(tokens: Token[], query: string): Token[] {
  const entries = tokens.flatMap((row) => {
    const [text, , idA, idB, storedA, storedB] = row;
    const entry = (id: number | null, token: string | null) =>
      id === null || token === null ? [] : [{ id, text, token, row }];
    return [...entry(idA, storedA), ...entry(idB, storedB)];
  });
  return [...new Set(searched(entries, query).map(({ row }) => row))];
}

/** A list that is held whole can be searched. */
function pageOf(list: Listing & Page, { query, offset }: Listing): Page | undefined {
  let { tokens, total } = list;
  if (query !== list.query) {
    if (list.query || tokens.length < total) return undefined;
    tokens = found(tokens, query);
    total = tokens.length;
  }
  const [start, end] = [offset, Math.min(offset + PAGE, total)].map((at) => at - list.offset);
  return start >= 0 && end <= tokens.length
    ? { total, tokens: tokens.slice(start, end) }
    : undefined;
}

/** Without a kernel, from `Comparison.snapshot`. */
export const compareAnswers: Answers<HeldComparison> = {
  ...within(textAnswers, (held: HeldComparison, { chat }: { chat?: string }) =>
    (held.chat ?? undefined) === chat ? [held] : [],
  ),
  "compare.configs": (held) => held.configs,
  "compare.overlap": (held) => held.overlap,
  "compare.scripts": (held, pair: Pair) => pairOf(held, pair)?.scripts,
  "compare.tokens": (held, asked: Listing) =>
    pairOf(held, asked)
      ?.lists.filter(({ side, script }) => side === asked.side && script === asked.script)
      .map((list) => pageOf(list, asked))
      .find(Boolean),
};

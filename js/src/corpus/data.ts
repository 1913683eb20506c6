/** What Python sends. A figure is null where it has nothing to divide by. */

export type Figure = number | null;

export interface Item {
  /** A token's id or a lost character's code, to ask for its documents with. */
  key: number;
  text: string;
  detail: string;
  count: number;
  hasBytes: boolean;
}

export interface TokenizerData {
  name: string;
  summary: Record<string, Figure>;
  lost: number;
  /** Each distinct length in rising order, and how many documents have it. */
  lengths: number[];
  documents: number[];
  commonTokens: Item[];
  lostCharacters: Item[];
}

export type HeatMeasure = "premium" | "fertility" | "lost_rate";

export interface Groups {
  labels: string[];
  total: number;
  reference: string | null;
  /** By group, then tokenizer. */
  figures: Record<HeatMeasure, Figure[][]>;
}

export interface Overview {
  tokenizers: TokenizerData[];
  groups: Groups | null;
  /** The greatest length in each bin of a histogram. */
  binEnds: number[];
}

/** One list of kept documents. `key` is a group, a length bin, or an item's key. */
export interface Listing {
  tokenizer: number;
  kind: "fertility" | "loss" | "length" | "bin" | "token" | "character";
  key: number | null;
}

/** Makes the attributes of a button that lists documents under `title`. */
export type Lister = (listing: Listing, title: string) => Record<string, unknown>;

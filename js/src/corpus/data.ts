/** What Python sends. It words every figure, so that the static copy reads the same. */
import type { Badge, Flag } from "../shared/badges";
import type { Cell, Table } from "../shared/table";

export interface Figure extends Cell {
  /** Said on hover. */
  interval?: string;
  /** Whether it, or its note, is a loss that matters. */
  isLoss?: boolean;
  /** What a click lists. */
  lists?: Listing["kind"] | null;
}

/** A token or a lost character. Its note is its count. */
export interface Bar extends Cell {
  /** A token's id or a lost character's code, to ask for its documents with. */
  key: number;
  hasBytes: boolean;
  /** From 0 to 1. */
  width: number;
  hint: string;
  detail: string;
}

export type Bars = Table<[tokenizer: string, bars: Bar[], remark: string]>;

export interface ChatData {
  split: Record<"assistant" | "content" | "overhead", number>;
  /** Each least limit that leaves an answer, and how many conversations have it. */
  depths: number[];
  conversations: number[];
  /** Where runs of assistant tokens start or end, and how many more end there than start. */
  edges: number[];
  steps: number[];
}

export interface TokenizerData {
  /** Only for conversations. */
  chat?: ChatData;
  name: string;
  flags: Flag[];
  badge: Badge | null;
  tokens: number;
  floor: number;
  /** Each distinct length in rising order, and how many documents have it. */
  lengths: number[];
  documents: number[];
}

/** Its value is null where it has nothing to divide by. */
export type HeatCell = Figure & { value: number | null };

/** Of many groups, it has those that come first in any of its own orders. */
export interface Measure extends Table<[group: string, ...HeatCell[]]> {
  key: string;
  label: string;
  /** What a click lists, unless the cell says. */
  lists: Listing["kind"];
  /** By row: the group's number in the corpus, and its label's rank in the alphabet. */
  numbers: number[];
  ranks: number[];
}

export interface Groups {
  total: number;
  /** The most that are drawn. */
  drawn: number;
  measures: Measure[];
  /** The measure until one is chosen. */
  usual: string;
}

/** Why each tokenizer loses text, and the line of Python that ends the loss. */
export type Repairs = { cause: string; code: string }[];

export interface Column extends Cell {
  key: string;
  meaning: string;
  /** Left out of a narrow view. */
  minor: boolean;
}

export interface Overview {
  documents: number;
  title: string;
  noun: "document" | "conversation";
  lengthCaption: string;
  facts: string;
  notes: string[];
  /** The notes that make a figure doubtful. */
  warnings: string[];
  remarks: string[];
  /** Its first column has the tokenizers' names. */
  summary: Table<Figure[], Column>;
  commonest: Bars;
  losses: Bars;
  tokenizers: TokenizerData[];
  groups: Groups | null;
  /** The greatest length in each bin of a histogram. */
  binEnds: number[];
  /** The limit until one is chosen. */
  usualLimit: number;
}

/** One list of kept documents. `key` is a group, a length bin, or an item's key. */
export interface Listing {
  tokenizer: number;
  kind: "fertility" | "loss" | "length" | "bin" | "token" | "character" | "unanswered";
  key: number | null;
  /** For a token that is typical of one. */
  group?: number;
}

export const keyOf = ({ tokenizer, kind, key, group }: Listing) =>
  [tokenizer, kind, key, ...(group === undefined ? [] : [group])].join(" ");

/** Makes the attributes of a button that lists documents. */
export type Lister = (listing: Listing) => Record<string, unknown>;

export interface Entry {
  /** Among all the documents that were kept for the list. A snapshot may hold only some. */
  place: number;
  source: Cell;
  preview: string;
  figures: Figure;
  /** The least limit that leaves the conversation an answer. */
  depth: number | null;
}

export interface DocumentList<Item = Entry> {
  /** In it, `LIMIT` stands for the length limit. */
  title: string;
  /** How many documents the entries are some of. Null if the pass did not count them. */
  total: number | null;
  entries: Item[];
}

export const LIMIT = "\0";

export interface Opened {
  /** The comparison's traits: the text, with the loss that it was listed for selected. */
  state: { text: string };
  note: string | null;
}

export interface CorpusState {
  _chart: string;
  _measure: string;
  /** The heatmap's order: a tokenizer's number or -1 for the labels, and whether it falls. */
  _order: [column: number, descending: boolean] | null;
  _heatmap_top: number;
  _limit: number | null;
  /** The group whose typical tokens are shown in place of the commonest. */
  _typical_of: number | null;
  _listing: Listing | null;
  /** Which document of the list is open. */
  _place: number | null;
  _comparison: object;
  /** Set on a displayed `Stats`, whose view has no name in Python. */
  _is_disposable?: boolean;
}

export const CORPUS_STATE: CorpusState = {
  _chart: "",
  _measure: "",
  _order: null,
  _heatmap_top: 0,
  _limit: null,
  _typical_of: null,
  _listing: null,
  _place: null,
  _comparison: {},
};

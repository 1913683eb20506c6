/** What VocabTable shares with Python. Its side is `widgets/vocab/view.py`. */

export interface Entry {
  id: number;
  token: string;
  text: string;
  kind: string;
  script: string;
  bytes: number;
  score: number | null;
  rank: number | null;
  left: string | null;
  right: string | null;
  finding?: string | null;
  detail?: string | null;
  count?: number;
}

/** An option that is not set is absent. */
export interface Options {
  kind?: string;
  script?: string;
  finding?: string;
  bytes?: number;
  min_count?: number;
  max_count?: number;
  sort?: keyof Entry;
  descending?: boolean;
}

export interface Search {
  query: string;
  options: Options;
}

export interface Found {
  /** Null if only a saved part of the vocabulary was searched. The charts are then empty. */
  total: number | null;
  /** Counts by byte length. The last holds all longer tokens too. */
  lengths: number[];
  scripts: [name: string, count: number][];
  /** The row to show first. */
  top: number;
  /** The page that it is in, and the next. */
  rows: Entry[];
  /** With no kernel: how many of the matches are held. */
  saved?: number;
}

export const rowCount = ({ saved, total }: Found): number => saved ?? total ?? 0;

export interface VocabState {
  query: string;
  selected_ids: number[];
  _options: Options;
  _top: number;
}

export const VOCAB_STATE: VocabState = { query: "", selected_ids: [], _options: {}, _top: 0 };

export interface About extends Record<"kind" | "script" | "finding", string[]> {
  name: string;
  model: string;
  size: number;
  columns: string[];
  remarks: string[];
}

export const PAGE = 100;

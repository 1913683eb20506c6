/** What a corpus view answers from its snapshot. Python's side is `widgets/corpus/view.py`. */
import { compareAnswers, type HeldComparison } from "../compare/view";
import { within, type Answers } from "../shared/host";
import { keyOf } from "./data";
import type { Bars, DocumentList, Entry, Listing, Opened, Overview, Repairs } from "./data";

/** Its text is that of the comparison `at`, so that a document in many lists is stored once. */
type Saved = Entry & {
  opened?: Omit<Opened, "state"> & { state: object; at: number; isEdited?: boolean };
};

export interface CorpusHeld {
  overview: Overview;
  /** By group. */
  typical: Record<number, Bars | undefined>;
  /** By `keyOf`. One that is a part lacks the entries that another limit would show. */
  lists: Record<string, (DocumentList<Saved> & { isPart?: boolean }) | undefined>;
  comparisons: HeldComparison[];
  repairs?: Repairs;
}

export const corpusAnswers: Answers<CorpusHeld> = {
  ...within(compareAnswers, (held: CorpusHeld) => held.comparisons),
  "corpus.overview": (held) => held.overview,
  "corpus.typical": (held, { group }: { group: number }) => held.typical[group],
  "corpus.repairs": (held) => held.repairs,
  "corpus.list"(held, listing: Listing, live) {
    const list = held.lists[keyOf(listing)];
    return live && list?.isPart ? undefined : list;
  },
  "corpus.document"(held, params: Listing & { place: number }, live): Opened | undefined {
    const entries = held.lists[keyOf(params)]?.entries;
    const opened = entries?.find(({ place }) => place === params.place)?.opened;
    if (!opened || (live && opened.isEdited)) return;
    return { ...opened, state: { ...opened.state, text: held.comparisons[opened.at].text } };
  },
};

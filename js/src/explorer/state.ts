/** What the Explorer shares with Python. Each part's traits are one trait here. */
import { compareAnswers, type HeldComparison } from "../compare/view";
import { corpusAnswers, type CorpusHeld } from "../corpus/answers";
import type { CorpusState } from "../corpus/data";
import { within, type Answers } from "../shared/host";
import { vocabAnswers, type VocabHeld } from "../vocab/answers";
import type { VocabState } from "../vocab/state";

interface Example {
  /** The state of the comparison that shows it. */
  state: { text: string; _off: string[] };
  note: string;
}

export interface Compared {
  text?: string;
  _off?: string[];
}

export interface ExplorerState {
  _about: {
    names: string[];
    examples: Record<string, Example>;
    /** The samples that each have a corpus of their own, or "" alone for the one that all share. */
    corpora: string[];
    corpusNote: string;
  };
  _tab: string;
  /** Whose example text was chosen last. */
  _example: string;
  _compared: Compared;
  _vocabulary_of: string;
  _vocabulary: Partial<VocabState>;
  _corpus_of: string;
  _corpus: Partial<CorpusState>;
}

interface ExplorerHeld {
  comparisons: HeldComparison[];
  vocabularies: Record<string, VocabHeld | undefined>;
  corpora: Record<string, CorpusHeld | undefined>;
}

type Named = { name: string };

type OfCorpus = { corpus?: string };

const compared = within(compareAnswers, (held: ExplorerHeld, { corpus }: OfCorpus) =>
  corpus ? [] : held.comparisons,
);
const measured = within(corpusAnswers, (held: ExplorerHeld, { corpus = "" }: OfCorpus) => [
  held.corpora[corpus],
]);
// A document that was opened in the shared corpus is the Compare tab's text too.
const either: Answers<ExplorerHeld> = {};
for (const [method, answer] of Object.entries(measured))
  either[method] = (...asked) => compared[method]?.(...asked) ?? answer(...asked);

export const explorerAnswers: Answers<ExplorerHeld> = {
  ...either,
  ...within(vocabAnswers, (held: ExplorerHeld, { name }: Named) => [held.vocabularies[name]]),
  "vocab.about": (held, { name }: Named) => held.vocabularies[name]?.about,
};

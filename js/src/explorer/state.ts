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

export interface ExplorerState {
  _about: { names: string[]; examples: Record<string, Example>; corpusNote: string };
  _tab: string;
  /** Whose example text is compared, if any. */
  _example: string | null;
  _compared: { text?: string; _off?: string[] };
  _vocabulary_of: string;
  _vocabulary: Partial<VocabState>;
  _corpus: Partial<CorpusState>;
}

interface ExplorerHeld {
  comparisons: HeldComparison[];
  vocabularies: Record<string, VocabHeld | undefined>;
  corpus: CorpusHeld;
}

type Named = { name: string };

export const explorerAnswers: Answers<ExplorerHeld> = {
  ...within(corpusAnswers, (held: ExplorerHeld) => [held.corpus]),
  ...within(compareAnswers, (held: ExplorerHeld) => [
    ...held.comparisons,
    ...held.corpus.comparisons,
  ]),
  ...within(vocabAnswers, (held: ExplorerHeld, { name }: Named) => [held.vocabularies[name]]),
  "vocab.about": (held, { name }: Named) => held.vocabularies[name]?.about,
};

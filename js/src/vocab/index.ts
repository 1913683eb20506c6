import { widget } from "../shared/adapter";
import type { Host } from "../shared/host";
import { vocabAnswers } from "./answers";
import type { About, VocabState } from "./state";
import { mountVocab, vocabStyles } from "./view";

function mount(root: HTMLElement, host: Host<VocabState & { _about: About }>): void {
  mountVocab(root, host, host.traits.get("_about"));
}

export default widget(mount, vocabAnswers, vocabStyles);

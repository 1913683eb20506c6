/** CompareView: several tokenizers on one text, their configs, and their vocabularies. */
import { tabs } from "../shared/controls";
import type { Host } from "../shared/host";
import type { TextState } from "../text/document";
import textStyles from "../text/text.css";
import styles from "./compare.css";
import { configsTab } from "./configs";
import { overlapTab } from "./overlap";
import { Switches } from "./switches";
import { tokensTab } from "./tokens";

export const compareStyles = textStyles + styles;

/** The traits of a comparison that is mounted inside another view. */
export function compareState(text: string): TextState {
  return { text, selection: null, _special_tokens: true };
}

export function mountCompare(root: HTMLElement, host: Host<TextState>): void {
  const switches = new Switches();
  const builders = {
    Tokens: () => tokensTab(host, switches),
    Configs: () => configsTab(host, switches),
    Vocabulary: () => overlapTab(host, switches),
  };
  root.classList.add("compare-view");
  root.append(tabs(builders));
}

/** The summary, a tab for each chart, and the documents behind whatever was clicked. */
import { compareStyles } from "../compare/view";
import { tabs } from "../shared/controls";
import { fill, h, type Child } from "../shared/dom";
import { bound, latest, type Binding, type Host } from "../shared/host";
import { sentence } from "../shared/sentence";
import chatStyles from "./chats.css";
import { lossPanel, tokensPanel } from "./commonest";
import styles from "./corpus.css";
import type { CorpusState, Lister, Overview } from "./data";
import { documentsPane, type CorpusListener } from "./documents";
import { heatmapPanel } from "./heatmap";
import { lengthsPanel } from "./lengths";
import { showHints } from "./parts";
import { summaryTable } from "./summary";

export const corpusStyles = compareStyles + styles + chatStyles;

function heading({ title, facts, documents }: Overview, hasLists: boolean): HTMLElement {
  return h(
    "div",
    { class: "bar" },
    h("span", { class: "title" }, title),
    h("span", { class: "muted" }, facts),
    documents > 0 &&
      hasLists &&
      h(
        "span",
        { class: "push muted corpus-minor corpus-advice" },
        "Click a figure for its worst documents",
      ),
  );
}

function sentences(className: string, texts: string[]): Child {
  const lines = texts.map((text) => sentence(text));
  return lines.length > 0 && h("div", { class: className }, lines);
}

function charts(
  overview: Overview,
  lister: Lister,
  limit: Binding<number | null>,
  host: Host<CorpusState>,
): HTMLElement {
  const { tokenizers, groups } = overview;
  const panels = {
    ...(groups && { Groups: () => heatmapPanel(groups, tokenizers, lister, host) }),
    Lengths: () => lengthsPanel(overview, lister, limit),
    Tokens: () => tokensPanel(overview, lister, host),
    Lost: () => lossPanel(overview.losses, lister, host),
  };
  const element = tabs(panels, bound(host.traits, "_chart"));
  element.classList.add("corpus-charts");
  return element;
}

export function mountCorpus(
  root: HTMLElement,
  host: Host<CorpusState>,
  listener: CorpusListener = {},
): void {
  latest<object, Overview>(host, "corpus.overview", (overview) => {
    const { pane, lister, limit } = documentsPane(root, host, overview, listener);
    fill(
      root,
      heading(overview, host.can("corpus.list", { tokenizer: 0, kind: "length", key: null })),
      sentences("corpus-notes muted", overview.notes),
      sentences("corpus-warnings", overview.warnings),
      summaryTable(overview, lister),
      overview.documents > 0 && charts(overview, lister, limit, host),
      pane,
      sentences("corpus-remarks muted", overview.remarks),
    );
    root.classList.add("corpus-view");
    showHints(root);
  })({});
}

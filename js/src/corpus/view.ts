/** The summary, a tab for each chart, and the documents behind whatever was clicked. */
import { tabs } from "../shared/controls";
import { fill, h } from "../shared/dom";
import { integer, plural } from "../shared/format";
import { latest, type Host } from "../shared/host";
import { commonestPanel } from "./commonest";
import type { Lister, Overview } from "./data";
import { documentsPane, type CorpusState } from "./documents";
import { heatmapPanel } from "./heatmap";
import { lengthsPanel } from "./lengths";
import { summaryTable } from "./summary";

function heading({ tokenizers, groups }: Overview): HTMLElement {
  const { documents, words, characters, missing } = tokenizers[0].summary;
  const facts = [
    groups && plural(groups.total, "group"),
    plural(words ?? 0, "word"),
    plural(characters ?? 0, "character"),
    missing && `${integer(missing)} missing`,
  ];
  return h(
    "div",
    { class: "bar" },
    h("span", { class: "title" }, plural(documents ?? 0, "document")),
    h("span", { class: "muted" }, facts.filter(Boolean).join(" · ")),
    !!documents &&
      h("span", { class: "push muted corpus-minor" }, "Click a figure for its worst documents"),
  );
}

function charts(overview: Overview, lister: Lister): HTMLElement {
  const { tokenizers, groups } = overview;
  const element = tabs({
    ...(groups && { Groups: () => heatmapPanel(groups, tokenizers, lister) }),
    Lengths: () => lengthsPanel(overview, lister),
    Tokens: () => commonestPanel(tokenizers, "token", lister),
    Lost: () => commonestPanel(tokenizers, "character", lister),
  });
  element.classList.add("corpus-charts");
  return element;
}

export function mountCorpus(root: HTMLElement, host: Host<CorpusState>): void {
  const { pane, lister } = documentsPane(host);
  latest<object, Overview>(host, "corpus.overview", (overview) => {
    const hasDocuments = Boolean(overview.tokenizers[0].summary.documents);
    const summary = summaryTable(overview.tokenizers, lister);
    fill(root, heading(overview), summary, hasDocuments && charts(overview, lister), pane);
  })({});
}

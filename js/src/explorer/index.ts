/** Explorer: a comparison, the vocabularies and a corpus, as one workbench. */
import { compareState, mountCompare } from "../compare/view";
import { CORPUS_STATE } from "../corpus/data";
import { corpusStyles, mountCorpus } from "../corpus/view";
import { widget } from "../shared/adapter";
import { shortName, tabs } from "../shared/controls";
import { fill, h } from "../shared/dom";
import { bound, latest, nested, type Host } from "../shared/host";
import { VOCAB_STATE, type About, type VocabState } from "../vocab/state";
import { mountVocab, vocabStyles } from "../vocab/view";
import styles from "./explorer.css";
import { explorerAnswers, type ExplorerState } from "./state";

/** A place for a view that is mounted afresh whenever its subject changes. */
function slot(life: AbortSignal, mount: (root: HTMLElement, signal: AbortSignal) => void) {
  const element = h("div");
  let mounted: AbortController | undefined;
  life.addEventListener("abort", () => mounted?.abort());
  function draw(): void {
    mounted?.abort();
    const root = h("div");
    fill(element, root);
    mount(root, (mounted = new AbortController()).signal);
  }
  return { element, draw, redraw: () => mounted && draw() };
}

function mountExplorer(root: HTMLElement, host: Host<ExplorerState>): void {
  const { traits } = host;
  const { names, examples, corpusNote } = traits.get("_about");

  function chooser(label: string, change: (name: string) => void) {
    const options = names.map((name) => h("option", { value: name }, name));
    const select = h("select", { onchange: () => change(select.value) }, options);
    return { select, element: h("label", {}, label, " ", select) };
  }

  const example = chooser("Example text for", (name) => compare(examples[name].state, name));
  const exampleNote = h("span", { class: "muted" });
  const comparison = slot(host.signal, (inner, signal) => {
    const state = bound(traits, "_compared");
    const set = (value: ExplorerState["_compared"]) => (state.set(value), showExample());
    const inside = nested({ ...state, set }, compareState(""), signal);
    mountCompare(inner, { ...host, signal, traits: inside }, pick);
  });

  function compare(_compared: ExplorerState["_compared"], _example: string | null): void {
    traits.set({ _compared, _example });
    showExample();
    comparison.redraw();
  }

  function showExample(): void {
    const name = traits.get("_example");
    const { text, _off = [] } = traits.get("_compared");
    const shown = name !== null && text === examples[name].state.text ? examples[name] : undefined;
    example.select.selectedIndex = shown ? names.indexOf(name ?? "") : -1;
    fill(exampleNote, String(shown?.state._off) === String(_off) && shown?.note);
  }

  const owner = chooser("Vocabulary of", (name) => {
    // A search goes along, but ids and filters belong to one vocabulary.
    const { query = "", selected_ids = [] } = traits.get("_vocabulary");
    lookUp(name, { query: query === String(selected_ids) ? "" : query });
  });
  const vocabulary = slot(host.signal, (inner, signal) => {
    const name = traits.get("_vocabulary_of");
    const inside: Host<VocabState> = {
      ...host,
      signal,
      traits: nested(bound(traits, "_vocabulary"), VOCAB_STATE, signal),
      request: (method, params) => host.request(method, { ...params, name }),
      can: (method, params) => host.can(method, { ...params, name }),
    };
    fill(inner, h("div", { class: "muted" }, "Reading the vocabulary…"));
    latest(inside, "vocab.about", (about: About) => mountVocab(inner, inside, about))({});
  });

  function lookUp(_vocabulary_of: string, _vocabulary: Partial<VocabState>): void {
    traits.set({ _vocabulary_of, _vocabulary });
    owner.select.value = _vocabulary_of;
    shortcut.hidden = true;
    vocabulary.redraw();
  }

  function pick(name: string, id: number): void {
    lookUp(name, { query: String(id), selected_ids: [id] });
    fill(shortcut, `Show id ${id} in `, shortName(name));
    shortcut.hidden = false;
  }

  const openVocabulary = () => element.querySelectorAll<HTMLElement>("[role=tab]")[1].click();
  const shortcut = h("button", {
    class: "push explorer-shortcut",
    hidden: true,
    onclick: openVocabulary,
  });
  const bar = (...children: HTMLElement[]) => h("div", { class: "bar explorer-bar" }, children);
  const panels = {
    Compare() {
      comparison.draw();
      return h("div", {}, bar(example.element, exampleNote), comparison.element);
    },
    Vocabulary() {
      vocabulary.draw();
      return h("div", {}, bar(owner.element), vocabulary.element);
    },
    Corpus() {
      const inner = h("div");
      const inside = nested(bound(traits, "_corpus"), CORPUS_STATE, host.signal);
      mountCorpus(
        inner,
        { ...host, traits: inside },
        {
          opened: ({ state }) => compare(state, null),
          picked: pick,
        },
      );
      return h("div", {}, corpusNote && bar(h("span", { class: "muted" }, corpusNote)), inner);
    },
  };
  const element = tabs(panels, bound(traits, "_tab"), shortcut);
  element.classList.add("explorer");
  owner.select.value = traits.get("_vocabulary_of");
  traits.watch("_vocabulary_of", () => {
    owner.select.value = traits.get("_vocabulary_of");
    vocabulary.redraw();
  });
  traits.watch("_compared", showExample);
  showExample();
  root.append(element);
}

export default widget(mountExplorer, explorerAnswers, corpusStyles, vocabStyles, styles);

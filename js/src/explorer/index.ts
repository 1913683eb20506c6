/** Explorer: a comparison, the vocabularies and a corpus, as one workbench. */
import { compareState, mountCompare } from "../compare/view";
import { CORPUS_STATE } from "../corpus/data";
import { corpusStyles, mountCorpus } from "../corpus/view";
import { widget } from "../shared/adapter";
import { tabs } from "../shared/controls";
import { fill, h } from "../shared/dom";
import { bound, latest, nested, withParams, type Binding, type Host } from "../shared/host";
import { sentence } from "../shared/sentence";
import { VOCAB_STATE, type About, type VocabState } from "../vocab/state";
import { mountVocab, vocabStyles } from "../vocab/view";
import styles from "./explorer.css";
import { explorerAnswers, type Compared, type ExplorerState } from "./state";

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

/**
 * A part's state, of which the trait has the user's text only while the part's tab is open. The
 * notebook saves the traits, and they must not hold what is not on screen.
 */
function whileOpen<Value>(
  trait: Binding<Value>,
  isOpen: () => boolean,
  bare: (value: Value) => Value,
) {
  let value = trait.get();
  const publish = () => trait.set(isOpen() ? value : bare(value));
  trait.watch(() => (value = trait.get()));
  const set = (next: Value) => ((value = next), publish());
  return { get: () => value, set, watch: trait.watch, publish };
}

function mountExplorer(root: HTMLElement, host: Host<ExplorerState>): void {
  const { traits } = host;
  const { names, examples, corpora, corpusNote } = traits.get("_about");
  const tab = bound(traits, "_tab");
  const compared = whileOpen(
    bound(traits, "_compared"),
    () => tab.get() === "Compare",
    (state) => {
      const usual = examples[traits.get("_example")].state;
      return state.text === usual.text ? state : usual;
    },
  );
  const measured = whileOpen(
    bound(traits, "_corpus"),
    () => tab.get() === "Corpus",
    (state) => ({ ...state, _comparison: {} }),
  );
  /** The comparison as it was when its text was last edited. */
  let typed: Compared = {};

  function chooser(label: string, change: (name: string) => void) {
    const options = names.map((name) => h("option", { value: name }, name));
    const select = h("select", { onchange: () => change(select.value) }, options);
    return { select, element: h("label", {}, label, " ", select) };
  }

  const example = chooser("Example text for", (name) => {
    traits.set({ _example: name });
    compare(examples[name].state);
    if (corpora.includes(name)) measure(name);
  });
  const back = h("button", { onclick: () => compare(typed) }, "Back to your text");
  const exampleNote = h("span", { class: "muted" });
  const comparison = slot(host.signal, (inner, signal) => {
    function set(state: Compared): void {
      if (state.text !== compared.get().text) typed = state;
      compared.set(state);
      showExample();
    }
    const inside = nested({ ...compared, set }, compareState(""), signal);
    mountCompare(inner, { ...host, signal, traits: inside }, pick);
  });

  function compare(state: Compared): void {
    compared.set(state);
    showExample();
    comparison.redraw();
  }

  function showExample(): void {
    const name = traits.get("_example");
    const { text, _off = [] } = compared.get();
    const shown = text === examples[name].state.text ? examples[name] : undefined;
    back.hidden = (typed.text || text) === text;
    example.select.selectedIndex = shown ? names.indexOf(name) : -1;
    fill(exampleNote, String(shown?.state._off) === String(_off) && shown?.note);
  }

  const owner = chooser("Vocabulary of", (name) => {
    // A search goes along, but ids and filters belong to one vocabulary.
    const { query = "", selected_ids = [] } = traits.get("_vocabulary");
    lookUp(name, { query: query === String(selected_ids) ? "" : query });
  });
  const vocabulary = slot(host.signal, (inner, signal) => {
    const name = traits.get("_vocabulary_of");
    const state = nested(bound(traits, "_vocabulary"), VOCAB_STATE, signal);
    const inside = { ...withParams(host, () => ({ name })), signal, traits: state };
    fill(inner, h("div", { class: "muted" }, "Reading the vocabulary…"));
    latest(inside, "vocab.about", (about: About) => mountVocab(inner, inside, about))({});
  });

  function lookUp(_vocabulary_of: string, _vocabulary: Partial<VocabState>): void {
    traits.set({ _vocabulary_of, _vocabulary });
    owner.select.value = _vocabulary_of;
    vocabulary.redraw();
  }

  function pick(name: string, id: number): HTMLElement {
    lookUp(name, { query: String(id), selected_ids: [id] });
    function onclick(): void {
      const tab = element.querySelectorAll<HTMLElement>("[role=tab]")[1];
      tab.click();
      tab.focus();
    }
    return h("button", { class: "explorer-shortcut", onclick }, `Show id ${id} in the vocabulary`);
  }

  const measuredSample = chooser("Corpus for", measure);
  const statistics = slot(host.signal, (inner, signal) => {
    const corpus = traits.get("_corpus_of");
    const state = nested(measured, CORPUS_STATE, signal);
    const switches = corpus ? { _off: names.filter((name) => name !== corpus) } : {};
    mountCorpus(
      inner,
      { ...withParams(host, () => ({ corpus })), signal, traits: state },
      { opened: (opened) => compare({ ...opened.state, ...switches }), picked: pick },
    );
  });

  function measure(_corpus_of: string): void {
    traits.set({ _corpus_of });
    measured.set({});
    measuredSample.select.value = _corpus_of;
    statistics.redraw();
  }

  const bar = (...children: HTMLElement[]) => h("div", { class: "bar explorer-bar" }, children);
  const panels = {
    Compare() {
      comparison.draw();
      return h("div", {}, bar(example.element, back, exampleNote), comparison.element);
    },
    Vocabulary() {
      vocabulary.draw();
      return h("div", {}, bar(owner.element), vocabulary.element);
    },
    Corpus() {
      statistics.draw();
      const choice = corpora.length > 1 ? [measuredSample.element] : [];
      const about = corpusNote && bar(...choice, sentence(corpusNote, "muted"));
      return h("div", {}, about, statistics.element);
    },
  };
  const publish = () => [compared, measured].forEach((part) => part.publish());
  tab.watch(publish);
  const element = tabs(panels, { ...tab, set: (name) => (tab.set(name), publish()) });
  element.classList.add("explorer");
  owner.select.value = traits.get("_vocabulary_of");
  traits.watch("_vocabulary_of", () => {
    owner.select.value = traits.get("_vocabulary_of");
    vocabulary.redraw();
  });
  measuredSample.select.value = traits.get("_corpus_of");
  traits.watch("_compared", showExample);
  showExample();
  root.append(element);
}

export default widget(mountExplorer, explorerAnswers, corpusStyles, vocabStyles, styles);

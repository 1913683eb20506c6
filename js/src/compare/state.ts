/** What a comparison shows, as traits. */
import { shortName, toggle } from "../shared/controls";
import { h } from "../shared/dom";
import type { Binding } from "../shared/host";
import type { TextState } from "../text/rows";

export const SIDES = ["a", "both", "b"] as const;

export interface Pair {
  a: string;
  b: string;
}

/** The tokens on one side of a pair's overlap. */
export interface Listing extends Pair {
  side: (typeof SIDES)[number];
  script: string | null;
  query: string;
  offset: number;
}

export interface CompareState extends TextState {
  /** Which of a corpus's conversations `text` stands for. Several may say the same. */
  _chat?: string;
  _tab: string;
  /** The tokenizers that are switched off. */
  _off: string[];
  _listing: Listing | null;
}

/** Hears of a click on a token that has an id. It may give a button for the explanation. */
export type Picked = (tokenizer: string, id: number) => HTMLElement | undefined;

/** The traits of a comparison that is mounted inside another view. */
export function compareState(text: string): CompareState {
  return {
    text,
    selection: null,
    _special_tokens: true,
    _top: null,
    _pane_top: null,
    _clicked: null,
    _limit: null,
    _tab: "Tokens",
    _off: [],
    _listing: null,
  };
}

/** Which tokenizers are switched on. Every tab has the switches, and follows them. */
export class Switches {
  private listeners: (() => void)[] = [];

  constructor(private off: Binding<string[]>) {
    off.watch(() => this.announce());
  }

  isOn(name: string): boolean {
    return !this.off.get().includes(name);
  }

  watch(listener: () => void): void {
    this.listeners.push(listener);
  }

  /** A checkbox with the tokenizer's name. */
  control(name: string): HTMLElement {
    const label = h("span", { class: "title" }, shortName(name));
    const { input, element } = toggle(label, this.isOn(name), (on) => {
      const others = this.off.get().filter((other) => other !== name);
      this.off.set(on ? others : [...others, name]);
      this.announce();
    });
    this.watch(() => (input.checked = this.isOn(name)));
    return element;
  }

  bar(names: string[]): HTMLElement {
    return h(
      "div",
      { class: "bar switches" },
      names.map((name) => this.control(name)),
    );
  }

  private announce(): void {
    for (const listener of this.listeners) listener();
  }
}

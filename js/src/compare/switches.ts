/** Which tokenizers are switched on. Every tab has the switches, and follows them. */
import { shortName, toggle } from "../shared/controls";
import { h } from "../shared/dom";
import type { Binding } from "../shared/host";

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

/** Which tokenizers are switched on. Every tab follows it. */

export class Switches {
  private off = new Set<string>();
  private listeners: (() => void)[] = [];

  isOn(name: string): boolean {
    return !this.off.has(name);
  }

  set(name: string, on: boolean): void {
    if (on) this.off.delete(name);
    else this.off.add(name);
    for (const listener of this.listeners) listener();
  }

  watch(listener: () => void): void {
    this.listeners.push(listener);
  }
}

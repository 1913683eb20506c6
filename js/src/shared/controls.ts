/** Controls that several views use. */
import { fill, h, type Child } from "./dom";

export function toggle(label: Child, checked: boolean, change: (checked: boolean) => void) {
  const input = h("input", { type: "checkbox", checked, onchange: () => change(input.checked) });
  return { input, element: h("label", { class: "toggle" }, input, label) };
}

/** A tab list and its panels. Each panel is built when it is first opened. */
export function tabs(builders: Record<string, () => HTMLElement>, ...trailing: Child[]) {
  const panels = new Map<string, HTMLElement>();
  const body = h("div", { role: "tabpanel" });
  const names = Object.keys(builders);
  const buttons = names.map((name, index) =>
    h("button", { role: "tab", onclick: () => open(index) }, name),
  );
  let current = 0;

  function open(index: number): void {
    current = index;
    const name = names[index];
    if (!panels.has(name)) {
      const panel = builders[name]();
      panels.set(name, panel);
      body.append(panel);
    }
    panels.forEach((panel, other) => (panel.hidden = other !== name));
    buttons.forEach((button, other) => {
      button.ariaSelected = String(other === index);
      button.tabIndex = other === index ? 0 : -1;
    });
  }

  function onkeydown({ key }: KeyboardEvent): void {
    if (key !== "ArrowLeft" && key !== "ArrowRight") return;
    open((current + (key === "ArrowLeft" ? names.length - 1 : 1)) % names.length);
    buttons[current].focus();
  }

  open(0);
  const list = h("div", { role: "tablist", onkeydown }, buttons);
  return h("div", {}, h("div", { class: "bar tabs" }, list, trailing), body);
}

/** One floating note for `parent`, which must be positioned. */
export function tooltip(parent: HTMLElement) {
  const tip = h("div", { class: "tooltip", role: "tooltip", hidden: true });
  parent.append(tip);
  return {
    show(anchor: DOMRect, ...content: Child[]): void {
      fill(tip, content);
      tip.hidden = false;
      tip.style.left = "0";
      const box = parent.getBoundingClientRect();
      const left = Math.min(anchor.left - box.left, box.width - tip.offsetWidth);
      // Notebooks clip what leaves an output, so the note goes to the side that has room.
      const below = anchor.bottom - box.top + 4;
      const above = anchor.top - box.top - tip.offsetHeight - 4;
      const fitsBelow = below + tip.offsetHeight <= box.height;
      tip.style.left = `${Math.max(0, left)}px`;
      tip.style.top = `${fitsBelow ? below : Math.max(0, above)}px`;
    },
    hide: (): void => void (tip.hidden = true),
  };
}

/** Controls that several views use. */
import { fill, h, type Child } from "./dom";
import type { Binding } from "./host";

const NAME_END = 6;
const SCROLL_REST_MS = 120;

export function toggle(label: Child, checked: boolean, change: (checked: boolean) => void) {
  const input = h("input", { type: "checkbox", checked, onchange: () => change(input.checked) });
  return { input, element: h("label", { class: "toggle" }, input, label) };
}

/** Attributes for a control that may lack its data. */
export function needs(isAvailable: boolean): { disabled?: true; title?: string } {
  return isAvailable ? {} : { disabled: true, title: "Not saved: this needs a running kernel" };
}

/** A name that is cut in the middle where it does not fit. */
export function shortName(name: string): HTMLElement {
  // Two boxes would unjoin the letters of a cursive script.
  const cut = name.length > 2 * NAME_END && /^[ -~]*$/.test(name) ? -NAME_END : name.length;
  const halves = [name.slice(0, cut), name.slice(cut)];
  return h(
    "bdi",
    { class: "short-name", title: name },
    halves.map((half) => h("span", {}, half)),
  );
}

/** Keeps `position` at the element's `scrollTop`. The result scrolls there, after a drawing. */
export function keepScroll(
  element: HTMLElement,
  position: Binding<number>,
  signal: AbortSignal,
): () => void {
  let saving: number | undefined;
  const restore = () => void (saving === undefined && (element.scrollTop = position.get()));
  element.addEventListener("scroll", () => {
    // A hidden element forgets its position.
    if (!element.clientHeight) return;
    const top = Math.round(element.scrollTop);
    clearTimeout(saving);
    saving = setTimeout(() => {
      saving = undefined;
      if (top !== position.get() && !signal.aborted) position.set(top);
    }, SCROLL_REST_MS);
  });
  let wasHidden = true;
  const sizes = new ResizeObserver(() => {
    if (wasHidden && element.clientHeight) restore();
    wasHidden = !element.clientHeight;
  });
  sizes.observe(element);
  signal.addEventListener("abort", () => sizes.disconnect());
  position.watch(restore);
  return restore;
}

/** A tab list and its panels. Each panel is built when it is first opened. */
export function tabs(
  builders: Record<string, () => HTMLElement>,
  chosen: Binding<string>,
  ...trailing: Child[]
) {
  const panels = new Map<string, HTMLElement>();
  const body = h("div", { role: "tabpanel" });
  const names = Object.keys(builders);
  const buttons = names.map((name) =>
    h("button", { role: "tab", onclick: () => choose(name) }, name),
  );
  const current = () => Math.max(0, names.indexOf(chosen.get()));

  function choose(name: string): void {
    chosen.set(name);
    open();
  }

  function open(): void {
    const name = names[current()];
    if (!panels.has(name)) {
      const panel = builders[name]();
      panels.set(name, panel);
      body.append(panel);
    }
    panels.forEach((panel, other) => (panel.hidden = other !== name));
    buttons.forEach((button, index) => {
      button.ariaSelected = String(index === current());
      button.tabIndex = index === current() ? 0 : -1;
    });
  }

  function onkeydown({ key }: KeyboardEvent): void {
    if (key !== "ArrowLeft" && key !== "ArrowRight") return;
    choose(names[(current() + (key === "ArrowLeft" ? names.length - 1 : 1)) % names.length]);
    buttons[current()].focus();
  }

  chosen.watch(open);
  open();
  const list = h("div", { role: "tablist", onkeydown }, buttons);
  return h("div", {}, h("div", { class: "bar tabs" }, list, trailing), body);
}

/** One floating note for `parent`, which must be positioned. */
export function tooltip(parent: HTMLElement) {
  const tip = h("div", { class: "tooltip", role: "tooltip", hidden: true });
  parent.append(tip);
  let shown: AbortController | undefined;
  function hide(): void {
    shown?.abort();
    tip.hidden = true;
  }
  return {
    show(anchor: DOMRect, ...content: Child[]): void {
      hide();
      // What it describes moves away under a resting pointer. No scroll leaves a shadow root.
      const { signal } = (shown = new AbortController());
      function hideIfMoved({ target }: Event): void {
        const box = target instanceof Element && target.getBoundingClientRect();
        if (!box || (box.top <= anchor.bottom && anchor.top <= box.bottom)) hide();
      }
      // A scroll that brought the anchor into sight is reported before the next frame.
      requestAnimationFrame(() => {
        for (const around of [parent.getRootNode(), window])
          around.addEventListener("scroll", hideIfMoved, { capture: true, signal });
      });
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
    hide,
  };
}

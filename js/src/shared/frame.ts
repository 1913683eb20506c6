/** The box around a view: a shadow root, the theme, and a line for problems. */
import { fill, h } from "./dom";
import type { Host } from "./host";
import { afterPress, guardPresses } from "./presses";
import { sentence } from "./sentence";
import theme from "./theme.css";

// JupyterLab and marimo set `color-scheme`, which is inherited. VS Code and Colab only do this.
const DARK_HOSTS =
  "body.vscode-dark, body.vscode-high-contrast:not(.vscode-high-contrast-light), html[theme=dark]";

function followTheme(box: HTMLElement, signal: AbortSignal): void {
  const apply = () => (box.style.colorScheme = document.querySelector(DARK_HOSTS) ? "dark" : "");
  const observer = new MutationObserver(apply);
  observer.observe(document.body, { attributeFilter: ["class"] });
  observer.observe(document.documentElement, { attributeFilter: ["theme"] });
  signal.addEventListener("abort", () => observer.disconnect());
  apply();
}

/** Ctrl+S is the one shortcut that the notebook still gets. It is pressed again outside the box. */
function passSaveKey(box: HTMLElement, outside: HTMLElement): void {
  box.addEventListener("keydown", (event) => {
    const isSave = event.keyCode === 83 && (event.ctrlKey || event.metaKey) && !event.altKey;
    if (!isSave || event.defaultPrevented) return;
    // A field applies what was typed when the focus leaves it.
    const field = box.shadowRoot?.activeElement;
    if (field instanceof HTMLInputElement || field instanceof HTMLTextAreaElement) {
      field.blur();
      field.focus();
    }
    event.stopPropagation();
    if (!outside.dispatchEvent(new KeyboardEvent("keydown", event))) event.preventDefault();
  });
}

export function frame(
  parent: HTMLElement,
  styles: string[],
  signal: AbortSignal,
  footnote?: string,
): { root: HTMLElement; report: Host["report"]; tellDelay(reason: string | null): void } {
  // JupyterLab leaves keys alone only given both the attribute and a shadow root.
  const box = h("div", { class: "tokwidget", "data-lm-suppress-shortcuts": "true" });
  const [delay, lines] = [h("div", { class: "delay" }), h("div", { class: "problems" })];
  const status = h("div", { class: "status", role: "status" }, delay, lines);
  const root = h("div");
  const foot = footnote && h("div", { class: "footnote muted", role: "note" }, footnote);
  box
    .attachShadow({ mode: "open" })
    .append(h("style", {}, theme, styles), h("div", { class: "frame" }, status, root, foot));
  // It would still cancel undo and line breaks, if their events reached the box.
  root.addEventListener("beforeinput", (event) => event.stopPropagation());
  parent.append(box);
  signal.addEventListener("abort", () => box.remove());
  followTheme(box, signal);
  guardPresses(root, signal);
  passSaveKey(box, parent);

  const problems = new Map<unknown, string>();
  function report(source: unknown, problem: string | null): void {
    if (problem !== null) problems.set(source, problem);
    else if (!problems.delete(source)) return;
    const said = [...new Set(problems.values())].map((text) => sentence(text));
    // A line that comes or goes moves all the controls below it.
    afterPress(status, () => fill(lines, said));
  }
  return { root, report, tellDelay: (reason) => fill(delay, reason) };
}

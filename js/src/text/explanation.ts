/** The findings on a text and the story of its selected word, as Python lays them out. */
import { fill, h, type Child } from "../shared/dom";
import { latest, type Host } from "../shared/host";
import type { Span } from "./rows";

/** `markup.Element`. A string is text. */
type Markup = string | [tag: "div", attributes: Record<string, string>, children: Markup[]];

interface Explained {
  findings: Markup | null;
  steps: Markup | null;
}

// Findings take a pass of their own, so they wait for a pause in the typing.
const PAUSE_MS = 400;

function build(markup: Markup | null): Child {
  if (!Array.isArray(markup)) return markup;
  const [tag, attributes, children] = markup;
  return h(tag, attributes, children.map(build));
}

export function explanationPanel(host: Omit<Host, "traits">, close: () => void) {
  const element = h("div", { class: "explanation" });
  let timer: number | undefined;
  let isWanted = false;
  host.signal.addEventListener("abort", () => clearTimeout(timer));

  const ask = latest(host, "text.explain", (reply: Explained, { name }: { name: string }) => {
    if (!isWanted) return;
    const heading = h(
      "div",
      { class: "bar" },
      h("span", { class: "title" }, "How ", h("bdi", {}, name), " reads it"),
      h("button", { class: "push", onclick: close }, "Close"),
    );
    fill(
      element,
      reply.steps && h("div", { class: "steps" }, heading, build(reply.steps)),
      reply.findings && h("div", { class: "findings" }, build(reply.findings)),
    );
  });

  return {
    element,
    show(name: string, text: string | null, selection: Span | null, afterPause = false): void {
      clearTimeout(timer);
      isWanted = !afterPause;
      if (!selection || !host.live) element.querySelector(".steps")?.remove();
      const params = { name, text, selection };
      if (text === null) return;
      if (afterPause) timer = setTimeout(() => this.show(name, text, selection), PAUSE_MS);
      else ask(params);
    },
    clear(): void {
      clearTimeout(timer);
      isWanted = false;
      host.report("text.explain", null);
      fill(element);
    },
  };
}

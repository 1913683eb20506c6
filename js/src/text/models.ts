/** What models add to a text view. They run beside the kernel's requests, so the page asks again. */
import { h, type Child } from "../shared/dom";
import type { Host } from "../shared/host";
import { sentence } from "../shared/sentence";
import type { Item } from "./pane";
import { build, type Row, type Strip } from "./rows";

// A run cannot be stopped halfway, so none starts between two quick keys.
const FIRST_MS = 90;
const LONGEST_MS = 500;
const SLOWING = 1.15;

/** Asks until `take` accepts a reply. The function that it gives drops the question. */
export function poll<Reply>(
  host: Omit<Host, "traits">,
  method: string,
  params: object,
  take: (reply: Reply) => boolean,
): () => void {
  let isWanted = host.live;
  const stays = () => isWanted && !host.signal.aborted;
  async function ask(): Promise<void> {
    for (let wait = FIRST_MS; ; wait = Math.min(wait * SLOWING, LONGEST_MS)) {
      await new Promise((resume) => setTimeout(resume, wait));
      if (!stays()) return;
      const reply = await host.request<Reply>(method, params);
      if (!stays() || take(reply)) return;
    }
  }
  host.report(method, null);
  ask().catch((error: Error) => stays() && host.report(method, error.message));
  return () => void (isWanted = false);
}

export function bitsPerByte({ model }: Row): Child {
  if (!model || model.error || !(model.summary || model.pending)) return null;
  return model.summary
    ? h("b", { class: "bits" }, model.summary)
    : h("span", { class: "bits muted" }, "… bits per byte");
}

/** The model's error, or what it expects next. That line keeps its room while it is awaited. */
export function modelRemark({ model }: Row): Child {
  if (!model) return null;
  if (model.error) return sentence(model.error, "loss model-error");
  return h("div", { class: "next" }, build(model.next) ?? h("span", { class: "muted" }, "Next …"));
}

/** The strip's text, with each stretch in the colour of the model that is more surprised. */
export function stripItems({ start, text, stretches }: Strip): Item[] {
  const characters = Array.from(text);
  const items: Item[] = [];
  let reached = start;
  function add(end: number, style?: string): void {
    const part = characters.slice(reached - start, end - start).join("");
    const attributes = { class: style ? "token stretch" : "gap", style };
    const draw = () => h("span", attributes, part.replaceAll("\n", "↵\n"));
    if (part)
      items.push({ span: [reached, end], tokens: style ? [0] : [], key: style + part, draw });
    reached = end;
  }
  for (const [from, to, style] of stretches) {
    add(from);
    add(to, style);
  }
  add(start + characters.length);
  return items;
}

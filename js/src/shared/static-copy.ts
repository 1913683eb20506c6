/** The page's care of a view's static copy, which is the output before the widget's. */
import type { AnyModel } from "@anywidget/types";
import { h } from "./dom";

const COPY_MS = 2000;
const STALE_COPY =
  "The notebook was reloaded, so saving it will not keep this view's changes. Display the view again.";

interface Outputs {
  length: number;
  get(place: number): { data: Record<string, unknown> };
  set(place: number, output: object): void;
}

/** The document of JupyterLab and Notebook 7, which their widget manager knows. */
interface Notebook {
  model: { cells: Iterable<{ outputs?: Outputs }> };
  save(): Promise<void>;
  saveState: Record<"connect" | "disconnect", (hear: (from: unknown, to: string) => void) => void>;
}

export interface CopySource {
  /** Resolves once the kernel has followed every change that the page has made. */
  caughtUp(): Promise<void>;
  /** The newest copy's HTML. */
  html(): Promise<unknown>;
  report(problem: string | null): void;
}

function notebookOf(model: AnyModel): Notebook | undefined {
  try {
    return (model.widget_manager as { context?: Notebook }).context;
  } catch {
    return undefined;
  }
}

/** A rule also hides the copy after it is replaced. */
function hide(id: string, el: HTMLElement, signal: AbortSignal): void {
  const copy = `.tokwidget-${CSS.escape(id)}`;
  const output = `:is(.jp-OutputArea-child, .output_area):has(${copy}):not(:has(.tokwidget))`;
  const rule = h("style", {}, `${copy}, ${output} { display: none !important }`);
  el.ownerDocument.head.append(rule);
  signal.addEventListener("abort", () => rule.remove());
}

/** Hides the copy, and sees that the notebook saves the newest one. Gives a check for a new copy. */
export function keepStaticCopy(
  model: AnyModel,
  el: HTMLElement,
  signal: AbortSignal,
  source: CopySource,
): () => void {
  const [notebook, anyCopy] = [notebookOf(model), `tokwidget-${model.get("_id")}`];
  const versions = () => [model.get("_copy_class"), model.get("_held")];
  /** As the latest save began, and whether a forgotten copy was replaced since. */
  let saved: { versions: unknown[]; isRenewed: boolean } | undefined;
  let timer: number | undefined;

  /** A notebook that is loaded again forgets which outputs Python's updates of the copy are for. */
  function forgotten(): [Outputs, number][] {
    const found: [Outputs, number][] = [];
    for (const { outputs } of notebook?.model.cells ?? [])
      for (let place = 0; outputs && place < outputs.length; place++) {
        const start = String(outputs.get(place).data["text/html"]).slice(0, 200);
        if (start.includes(anyCopy) && !start.includes(model.get("_copy_class")))
          found.push([outputs, place]);
      }
    return found;
  }

  async function renew(): Promise<void> {
    const html = forgotten().length > 0 && (await source.html());
    if (!html || signal.aborted) return;
    if (saved) saved.isRenewed = true;
    for (const [outputs, place] of forgotten())
      outputs.set(place, {
        output_type: "display_data",
        data: { "text/html": html },
        metadata: {},
      });
  }

  /** A save that came before the copy had followed the last change is made again when it has. */
  async function hearSave(_notebook: unknown, state: string): Promise<void> {
    if (state === "started") saved = { versions: versions(), isRenewed: false };
    const own = saved;
    if (state !== "completed" || !own) return;
    await source.caughtUp();
    await renew();
    // A later save has its own check, and two at once would look like a conflict.
    if (own !== saved || signal.aborted) return;
    const isBehind = versions().some((version, at) => version !== own.versions[at]);
    if (isBehind || own.isRenewed) await notebook?.save();
  }

  function check(): void {
    if (notebook) return void renew();
    const has = (name: string) => el.ownerDocument.getElementsByClassName(name).length > 0;
    const isStale = has(anyCopy) && !has(model.get("_copy_class"));
    source.report(isStale ? STALE_COPY : null);
    if (isStale) checkSoon();
  }

  function checkSoon(): void {
    clearTimeout(timer);
    timer = setTimeout(check, COPY_MS);
  }

  hide(model.get("_id"), el, signal);
  notebook?.saveState.connect(hearSave);
  signal.addEventListener("abort", () => {
    clearTimeout(timer);
    notebook?.saveState.disconnect(hearSave);
  });
  checkSoon();
  return checkSoon;
}

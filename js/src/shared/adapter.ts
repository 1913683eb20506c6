/** Gives a view its `Host`, in a notebook or in a saved page. */
import type { RenderProps } from "@anywidget/types";
import { frame } from "./frame";
import { localTraits, type Answers, type Host, type Mount, type Traits } from "./host";
import { connect, type Kernel } from "./kernel";
import { pressOver } from "./presses";

const SAVED = "A saved page.";
const NO_KERNEL = "No kernel: run the cell again to use the whole view.";
const USUAL_HOLDING = "What it does not hold is disabled.";
const LACKING = "That was not saved with the view. It needs a running kernel.";

/** What `View.to_html` writes. */
type Saved<State, Held> = State & { _held: Held };

/** The view's own answer comes first, as it needs no idle kernel. */
function requests<Held>(
  answers: Answers<Held>,
  held: () => Held,
  ask?: Kernel["ask"],
): Pick<Host, "request" | "can" | "live"> {
  const live = ask !== undefined;
  const own = (method: string, params: object) =>
    Object.keys(held() ?? {}).length ? answers[method]?.(held(), params as never, live) : undefined;
  return {
    live,
    can: (method, params = {}) => live || own(method, params) !== undefined,
    async request<Reply>(method: string, params = {}) {
      const reply = own(method, params);
      if (reply !== undefined) return reply as Reply;
      if (!ask) throw new Error(LACKING);
      return (await ask(method, params).finally(pressOver)) as Reply;
    },
  };
}

/** A bundle's default export: `render` is for anywidget, `renderSaved` for `to_html`'s page. */
export function widget<State extends object, Held>(
  mount: Mount<State>,
  answers: Answers<Held>,
  ...styles: string[]
) {
  function draw(
    el: HTMLElement,
    signal: AbortSignal,
    traits: Traits<State>,
    held: () => Held,
    source: Kernel | string,
  ): void {
    const isLive = typeof source !== "string";
    const holds = (held() as { holds?: string } | undefined)?.holds ?? USUAL_HOLDING;
    const footnote = isLive ? undefined : `${source} ${holds}`;
    const { root, report, tellDelay } = frame(el, styles, signal, footnote);
    const ask = isLive ? source.ask : undefined;
    if (isLive) {
      source.onSlow = tellDelay;
      source.onStaleCopy = (problem) => report("static copy", problem);
    }
    mount(root, { traits, report, signal, ...requests(answers, held, ask) });
  }

  return {
    async render({ model, el }: RenderProps): Promise<() => void> {
      const life = new AbortController();
      const kernel = await connect(model, el, life.signal);
      let drawing: AbortController | undefined;
      // All that a view shows is in its traits, so it can be drawn afresh when the kernel goes.
      function redraw(): void {
        drawing?.abort();
        const { signal } = (drawing = new AbortController());
        const traits = kernel.traits<State>(signal);
        draw(el, signal, traits, () => model.get("_held"), kernel.isLive() ? kernel : NO_KERNEL);
      }
      kernel.onLifeChange = redraw;
      redraw();
      return () => [drawing, life].forEach((controller) => controller?.abort());
    },
    renderSaved(el: HTMLElement, state: Saved<State, Held>): void {
      draw(el, new AbortController().signal, localTraits<State>(state), () => state._held, SAVED);
    },
  };
}

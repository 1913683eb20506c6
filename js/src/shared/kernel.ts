/** The only module that knows the widget model. Its other side is `widgets/view.py`. */
import type { AnyModel } from "@anywidget/types";
import { h } from "./dom";
import type { Traits } from "./host";
import { afterPress } from "./presses";

const SLOW_MS = 1200;
const SETTLED_MS = 800;
const BUSY_MS = 100;
// Moving a cell removes its output and draws it again.
const REMOVED_MS = 3000;
const COPY_MS = 2000;
const STALE_COPY =
  "The notebook was reloaded, so saving it will not keep this view's changes. Display the view again.";
const WAITING = "Waiting for the kernel: it is busy, or it has stopped.";

interface Reply {
  id: string;
  result?: unknown;
  error?: string;
  /** Why the real reply will be late. */
  notice?: string;
}

export interface Kernel {
  ask(method: string, params: object): Promise<unknown>;
  traits<State>(signal: AbortSignal): Traits<State>;
  isLive(): boolean;
  onLifeChange?: () => void;
  onSlow?: (problem: string | null) => void;
  onStaleCopy?: (problem: string | null) => void;
}

/** The part of ipywidgets' model that anywidget hides. marimo's has none of it. */
interface Connection {
  comm_live?: boolean;
  comm?: { jsServicesComm?: { isDisposed: boolean } };
}

/** How many outputs draw each widget. */
const drawings = new Map<string, number>();

function listen(model: AnyModel, event: string, signal: AbortSignal, hear: (data: never) => void) {
  const listener = (data: unknown) => hear(data as never);
  model.on(event, listener);
  signal.addEventListener("abort", () => model.off(event, listener));
}

async function connectionOf(model: AnyModel): Promise<Connection> {
  try {
    return ((await model.widget_manager.get_model(model.get("_id"))) ?? {}) as Connection;
  } catch {
    return {};
  }
}

/** The copy is the output before the widget's. A rule also hides it after it is replaced. */
function hideStaticCopy(id: string, el: HTMLElement, signal: AbortSignal): void {
  const copy = `.tokwidget-${CSS.escape(id)}`;
  const output = `:is(.jp-OutputArea-child, .output_area):has(${copy}):not(:has(.tokwidget))`;
  const rule = h("style", {}, `${copy}, ${output} { display: none !important }`);
  el.ownerDocument.head.append(rule);
  signal.addEventListener("abort", () => rule.remove());
}

/** A notebook that is loaded again forgets which output Python's updates of the copy are for. */
function watchStaticCopy(model: AnyModel, el: HTMLElement, kernel: Kernel, signal: AbortSignal) {
  const has = (name: string) => el.ownerDocument.getElementsByClassName(name).length > 0;
  let timer: number | undefined;
  function checkSoon(): void {
    clearTimeout(timer);
    timer = setTimeout(() => {
      const isStale = has(`tokwidget-${model.get("_id")}`) && !has(model.get("_copy_class"));
      kernel.onStaleCopy?.(isStale ? STALE_COPY : null);
      if (isStale) checkSoon();
    }, COPY_MS);
  }
  listen(model, "change:_copy_class", signal, checkSoon);
  signal.addEventListener("abort", () => clearTimeout(timer));
  checkSoon();
}

/** JupyterLab's document, which its widget manager knows. */
interface Context {
  save(): Promise<void>;
  saveState: Record<"connect" | "disconnect", (hear: (from: unknown, to: string) => void) => void>;
}

/** A save that came before the kernel had followed the last change is made again when it has. */
function completeSaves(model: AnyModel, signal: AbortSignal, caughtUp: () => Promise<void>): void {
  const context = managerOf(model)?.context;
  const copies = () => [model.get("_copy_class"), model.get("_held")];
  let saved: unknown[] | undefined;
  async function hear(_context: unknown, state: string): Promise<void> {
    if (state === "started") saved = copies();
    if (state !== "completed") return;
    await caughtUp();
    if (!signal.aborted && copies().some((copy, at) => saved && copy !== saved[at])) {
      saved = undefined;
      await context?.save();
    }
  }
  context?.saveState.connect(hear);
  signal.addEventListener("abort", () => context?.saveState.disconnect(hear));
}

function managerOf(model: AnyModel): { context?: Context } | undefined {
  try {
    return model.widget_manager as { context?: Context };
  } catch {
    return undefined;
  }
}

export async function connect(
  model: AnyModel,
  el: HTMLElement,
  signal: AbortSignal,
): Promise<Kernel> {
  const id: string = model.get("_id");
  const connection = await connectionOf(model);
  const isLive = () =>
    connection.comm_live !== false && !connection.comm?.jsServicesComm?.isDisposed;
  let wasLive = isLive();

  function checkLife(): boolean {
    if (wasLive !== isLive()) {
      wasLive = !wasLive;
      queueMicrotask(() => signal.aborted || kernel.onLifeChange?.());
    }
    return wasLive;
  }

  // Without a connection `send` does nothing in some hosts, and throws in others.
  const send = (message: object) => checkLife() && model.send(message);

  // Every output of one widget hears every reply.
  const asker = Math.random().toString(36).slice(2);
  const pending = new Map<string, (reply: Reply) => void>();
  let count = 0;

  function ask(method: string, params: object): Promise<unknown> {
    return new Promise((resolve, reject) => {
      const id = `${asker}-${count++}`;
      const slow = setTimeout(() => checkLife() && kernel.onSlow?.(WAITING), SLOW_MS);
      pending.set(id, ({ result, error, notice }) => {
        clearTimeout(slow);
        if (notice) return kernel.onSlow?.(notice);
        pending.delete(id);
        kernel.onSlow?.(null);
        if (error === undefined) resolve(result);
        else reject(new Error(error));
      });
      send({ id, method, params });
    });
  }

  let settling: number | undefined;
  /** Has Python bring the snapshot and the static copy up to date. */
  function refresh(): Promise<unknown> {
    clearTimeout(settling);
    settling = undefined;
    const id = `${asker}-${count++}`;
    if (!signal.aborted) send({ id, event: "settled" });
    return new Promise((done) => pending.set(id, () => done(pending.delete(id))));
  }

  /** The model holds changes back until the kernel has answered, so a request can overtake some. */
  async function catchUp(): Promise<void> {
    await refresh();
    await refresh();
  }

  function settle(): void {
    clearTimeout(settling);
    settling = setTimeout(async () => {
      const sentAt = performance.now();
      await refresh();
      if (performance.now() - sentAt > BUSY_MS && settling === undefined) void refresh();
    }, SETTLED_MS);
  }

  function traits<State>(signal: AbortSignal): Traits<State> {
    let isSetting = false;
    return {
      get: (name) => model.get(name),
      set(changes) {
        isSetting = true;
        for (const [name, value] of Object.entries(changes)) model.set(name, value);
        isSetting = false;
        if (!checkLife()) return;
        model.save_changes();
        settle();
      },
      watch: (name, hear) =>
        listen(model, `change:${name}`, signal, () => isSetting || afterPress(hear, hear)),
    };
  }

  const kernel: Kernel = { ask, traits, isLive };
  listen(model, "msg:custom", signal, (reply: Reply) => pending.get(reply.id)?.(reply));
  listen(model, "comm_live_update", signal, checkLife);
  // A kernel that is shut down tells its widgets nothing.
  el.addEventListener("pointerenter", checkLife, { signal });
  el.addEventListener("focusin", checkLife, { signal });
  // Whoever leaves the view may be on the way to save the notebook.
  for (const leaving of ["pointerleave", "focusout"])
    el.addEventListener(leaving, () => settling !== undefined && catchUp(), { signal });
  completeSaves(model, signal, async () => {
    // The answer to a request may change a trait, which then has to settle too.
    for (let round = 0; round < 2; round++)
      if (isLive() && (settling !== undefined || pending.size)) await catchUp();
  });
  hideStaticCopy(id, el, signal);
  watchStaticCopy(model, el, kernel, signal);
  // A view inside a container is drawn without being displayed, and so has no snapshot yet.
  if (!Object.keys(model.get("_held")).length) settle();

  drawings.set(id, (drawings.get(id) ?? 0) + 1);
  signal.addEventListener("abort", () => {
    drawings.set(id, (drawings.get(id) ?? 0) - 1);
    if (!model.get("_is_disposable")) return;
    setTimeout(() => drawings.get(id) || send({ event: "removed" }), REMOVED_MS);
  });
  return kernel;
}

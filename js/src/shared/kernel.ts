/** The connection to the kernel, through the widget model. Its other side is `widgets/view.py`. */
import type { AnyModel } from "@anywidget/types";
import type { Traits } from "./host";
import { afterPress } from "./presses";
import { keepStaticCopy } from "./static-copy";

const SLOW_MS = 1200;
const SETTLED_MS = 800;
const BUSY_MS = 100;
// Moving a cell removes its output and draws it again.
const REMOVED_MS = 3000;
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

  /** As `ask`, for what the user is not waiting for. */
  function tell(event: "settled" | "copy"): Promise<unknown> {
    const id = `${asker}-${count++}`;
    if (!signal.aborted) send({ id, event });
    return new Promise((done) =>
      pending.set(id, ({ result }) => (pending.delete(id), done(result))),
    );
  }

  let settling: number | undefined;
  /** Has Python bring the snapshot and the static copy up to date. */
  function refresh(): Promise<unknown> {
    clearTimeout(settling);
    settling = undefined;
    return tell("settled");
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
  const checkCopy = keepStaticCopy(model, el, signal, {
    async caughtUp() {
      // The answer to a request may change a trait, which then has to settle too.
      for (let round = 0; round < 2; round++)
        if (isLive() && (settling !== undefined || pending.size)) await catchUp();
    },
    html: async () => isLive() && tell("copy"),
    report: (problem) => kernel.onStaleCopy?.(problem),
  });
  listen(model, "change:_copy_class", signal, checkCopy);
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

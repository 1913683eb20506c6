/** The only module that knows the widget model. It gives a view its `Host`. */
import type { AnyModel, RenderProps } from "@anywidget/types";
import { frame } from "./frame";
import { localTraits, type Host, type Mount, type Traits } from "./host";

const SLOW_MS = 1200;
const WAITING = "Waiting for the kernel: it is busy, or it has stopped.";
const GONE = "The kernel is gone. Run the cell again.";
const OFFLINE = "This saved page does not hold that. Open the view in a notebook to see it.";

/** An answer that Python gave in advance, so that a view can draw with no kernel to ask. */
interface Recording {
  method: string;
  params: object;
  result: unknown;
}

interface Reply {
  id: string;
  result?: unknown;
  error?: string;
}

function same(a: unknown, b: unknown): boolean {
  if (!(a instanceof Object && b instanceof Object)) return a === b;
  const entries = Object.entries(a);
  return (
    entries.length === Object.keys(b).length &&
    entries.every(([key, value]) => same(value, Reflect.get(b, key)))
  );
}

type Ask = (method: string, params: object) => Promise<unknown>;

function recordedOr(recordings: () => Recording[], ask: Ask): Host["request"] {
  return async <Result>(method: string, params = {}) => {
    const found = recordings().find((each) => each.method === method && same(each.params, params));
    return (found ? found.result : await ask(method, params)) as Result;
  };
}

function listen(model: AnyModel, event: string, signal: AbortSignal, hear: (data: never) => void) {
  const listener = (data: unknown) => hear(data as never);
  model.on(event, listener);
  signal.addEventListener("abort", () => model.off(event, listener));
}

function kernel(model: AnyModel, signal: AbortSignal, report: Host["report"]): Ask {
  // Every view of one widget hears every reply.
  const viewId = Math.random().toString(36).slice(2);
  const pending = new Map<string, (reply: Reply) => void>();
  let count = 0;
  listen(model, "msg:custom", signal, (reply: Reply) => pending.get(reply.id)?.(reply));

  return (method, params) =>
    new Promise((resolve, reject) => {
      const id = `${viewId}-${count++}`;
      const slow = setTimeout(() => report(pending, WAITING), SLOW_MS);
      const settle = ({ result, error }: Reply) => {
        clearTimeout(slow);
        pending.delete(id);
        report(pending, null);
        if (error === undefined) resolve(result);
        else reject(new Error(error));
      };
      pending.set(id, settle);
      try {
        model.send({ id, method, params });
      } catch {
        settle({ id, error: GONE });
      }
    });
}

function syncedTraits<State>(
  model: AnyModel,
  signal: AbortSignal,
  report: Host["report"],
): Traits<State> {
  let setting = false;
  return {
    get: (name) => model.get(name),
    set(changes) {
      setting = true;
      for (const [name, value] of Object.entries(changes)) model.set(name, value);
      setting = false;
      try {
        model.save_changes();
      } catch {
        report(model, GONE);
      }
    },
    watch: (name, listener) => listen(model, `change:${name}`, signal, () => setting || listener()),
  };
}

/** A bundle's default export: `render` is for anywidget, `renderSaved` for `to_html`'s page. */
export function widget<State extends object>(mount: Mount<State>, ...styles: string[]) {
  return {
    render({ model, el, signal }: RenderProps): void {
      const { root, report } = frame(el, styles, signal);
      const request = recordedOr(() => model.get("_recordings"), kernel(model, signal, report));
      const traits = syncedTraits<State>(model, signal, report);
      mount(root, { traits, request, report, live: true, signal });
    },
    renderSaved(el: HTMLElement, state: State, recordings: Recording[]): void {
      const { signal } = new AbortController();
      const { root, report } = frame(el, styles, signal);
      const refuse = () => Promise.reject(new Error(OFFLINE));
      const request = recordedOr(() => recordings, refuse);
      mount(root, { traits: localTraits(state), request, report, live: false, signal });
    },
  };
}

/** All that a view knows of the world outside it. */
import { afterPress } from "./presses";

export interface Traits<State> {
  get<Name extends keyof State & string>(name: Name): State[Name];
  set(changes: Partial<State>): void;
  /** Hears changes made elsewhere, never those made through this `set`. */
  watch(name: keyof State & string, listener: () => void): void;
}

export interface Host<State = object> {
  traits: Traits<State>;
  /** Answers from the snapshot, or calls the Python handler with `params` as its keywords. */
  request<Reply>(method: string, params?: object): Promise<Reply>;
  /** Whether `request` would get an answer. */
  can(method: string, params?: object): boolean;
  /** Shows `source`'s problem at the top of the view, or withdraws it. */
  report(source: unknown, problem: string | null): void;
  /** False without a kernel. If that changes, the view is mounted again. */
  live: boolean;
  /** Aborts when the view is removed. */
  signal: AbortSignal;
}

export type Mount<State> = (root: HTMLElement, host: Host<State>) => void;

/** The page's own handlers, over Python's snapshot. Each gives undefined for what that lacks. */
export type Answers<Held> = Record<string, (held: Held, params: never, live: boolean) => unknown>;

/** The answers of a view inside another, from the first of its snapshots that has one. */
export function within<Inner, Outer>(
  answers: Answers<Inner>,
  snapshots: (held: Outer, params: never) => (Inner | undefined)[],
): Answers<Outer> {
  const outer: Answers<Outer> = {};
  for (const [method, answer] of Object.entries(answers))
    outer[method] = (held, params, live) => {
      for (const snapshot of snapshots(held, params)) {
        const reply = snapshot && answer(snapshot, params, live);
        if (reply !== undefined) return reply;
      }
    };
  return outer;
}

/** A host that adds some parameters to every request, such as the size of the vocabulary. */
export function withParams<State>(
  host: Host<State>,
  more: (params: object) => object,
): Host<State> {
  const all = (params: object = {}) => ({ ...more(params), ...params });
  return {
    ...host,
    request: (method, params) => host.request(method, all(params)),
    can: (method, params) => host.can(method, all(params)),
  };
}

/** One trait. */
export interface Binding<Value> {
  get(): Value;
  set(value: Value): void;
  watch(listener: () => void): void;
}

export function bound<State, Name extends keyof State & string>(
  traits: Traits<State>,
  name: Name,
): Binding<State[Name]> {
  return {
    get: () => traits.get(name),
    set: (value) => traits.set({ [name]: value } as unknown as Partial<State>),
    watch: (listener) => traits.watch(name, listener),
  };
}

/** The traits of a view inside another, kept in one trait of the outer view. */
export function nested<State extends object>(
  outer: Binding<Partial<State>>,
  defaults: State,
  signal: AbortSignal,
): Traits<State> {
  const all = () => ({ ...defaults, ...outer.get() });
  const listeners: [keyof State, () => void][] = [];
  let seen = all();
  outer.watch(() => {
    const before = seen;
    seen = all();
    const differs = (name: keyof State) =>
      JSON.stringify(before[name]) !== JSON.stringify(seen[name]);
    if (!signal.aborted) for (const [name, listener] of listeners) if (differs(name)) listener();
  });
  return {
    get: (name) => all()[name],
    set(changes) {
      if (signal.aborted) return;
      outer.set({ ...outer.get(), ...changes });
      seen = all();
    },
    watch: (name, listener) => void listeners.push([name, listener]),
  };
}

/** Traits that stay in the page. */
export function localTraits<State extends object>(initial: State): Traits<State> {
  const state = { ...initial };
  return {
    get: (name) => state[name],
    set: (changes) => void Object.assign(state, changes),
    watch: () => undefined,
  };
}

// A reply can be lost with the connection, so a newer request waits for it only this long.
const PATIENCE_MS = 1000;
const LATE_MS = 250;

/**
 * A function that asks `method` and draws only the answer to its latest call. Calls made while
 * one is under way collapse into one, so that fast typing never queues work in the kernel.
 * `withdraw` takes the last answer out of sight, when the next one fails or is late.
 */
export function latest<Params extends object, Reply>(
  host: Omit<Host, "traits">,
  method: string,
  draw: (reply: Reply, params: Params) => void,
  withdraw?: () => void,
): (params: Params) => void {
  let wanted: Params;
  let sent: Params | undefined;
  let waiting: number | undefined;
  let late: number | undefined;

  function settle(): void {
    clearTimeout(late);
    late = undefined;
  }

  const withdrawIfLate = () => late === undefined || withdraw?.();

  function sendWanted(): void {
    clearTimeout(waiting);
    waiting = undefined;
    if (sent !== wanted && !host.signal.aborted) void send(wanted);
  }

  async function send(params: Params): Promise<void> {
    sent = params;
    waiting = setTimeout(sendWanted, PATIENCE_MS);
    try {
      const reply = await host.request<Reply>(method, params);
      if (params === wanted && !host.signal.aborted) {
        settle();
        draw(reply, params);
        host.report(method, null);
      }
    } catch (error) {
      if (params === wanted && !host.signal.aborted) {
        settle();
        withdraw?.();
        host.report(method, (error as Error).message);
      }
    }
    if (params === sent) sendWanted();
  }

  return (params) => {
    wanted = { ...params };
    if (withdraw) late ??= setTimeout(() => afterPress(withdraw, withdrawIfLate), LATE_MS);
    if (waiting === undefined) sendWanted();
  };
}

/** All that a view knows of the world outside it. */

export interface Traits<State> {
  get<Name extends keyof State & string>(name: Name): State[Name];
  set(changes: Partial<State>): void;
  /** Hears changes made elsewhere, never those made through this `set`. */
  watch(name: keyof State & string, listener: () => void): void;
}

export interface Host<State = object> {
  traits: Traits<State>;
  /** Calls the Python handler of that name, with `params` as its keyword arguments. */
  request<Reply>(method: string, params?: object): Promise<Reply>;
  /** Shows `source`'s problem at the top of the view, or withdraws it. */
  report(source: unknown, problem: string | null): void;
  /** False in an exported page, where only recorded requests are answered. */
  live: boolean;
  /** Aborts when the view is removed. */
  signal: AbortSignal;
}

export type Mount<State> = (root: HTMLElement, host: Host<State>) => void;

/** Traits that stay in the page: for an export, or a view inside another. */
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

/**
 * A function that asks `method` and draws only the answer to its latest call. Calls made while
 * one is under way collapse into one, so that fast typing never queues work in the kernel.
 */
export function latest<Params extends object, Reply>(
  host: Omit<Host, "traits">,
  method: string,
  draw: (reply: Reply, params: Params) => void,
): (params: Params) => void {
  let wanted: Params;
  let sent: Params | undefined;
  let waiting: number | undefined;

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
      if (params === wanted) {
        draw(reply, params);
        host.report(method, null);
      }
    } catch (error) {
      if (params === wanted) host.report(method, (error as Error).message);
    }
    if (params === sent) sendWanted();
  }

  return (params) => {
    wanted = { ...params };
    if (waiting === undefined) sendWanted();
  };
}

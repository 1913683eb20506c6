/** The panel below a text: its findings, and how the selected tokens were made. */
import { shortName } from "../shared/controls";
import { fill, h } from "../shared/dom";
import { latest, type Host } from "../shared/host";
import type { Style } from "./marks";
import { poll } from "./models";
import { build, type Markup, type Span } from "./rows";

export interface Question {
  name: string;
  text: string;
  selection: Span | null;
  token: number | null;
  special: boolean;
}

/** What a model expected in place of the selected tokens. */
interface Guessed {
  guesses?: Markup | null;
  pending?: boolean;
}

export interface Explained extends Guessed {
  findings: Markup | null;
  steps: Markup | null;
  /** The `--token` of an element of `steps` leaves out this many of the encoding's first tokens. */
  leading?: number;
}

// Findings take a pass of their own, so they wait for a pause in the typing.
const PAUSE_MS = 400;
const NOT_SAVED = "This explanation was not saved. It needs a running kernel.";
const NO_GUESSES = "The model's guesses were not saved.";

function isSame(a: Question, b: Question): boolean {
  const rest = (question: Question) => JSON.stringify({ ...question, text: "" });
  return a.text === b.text && rest(a) === rest(b);
}

export interface PanelListener {
  close(): void;
  /** The steps of a selection were drawn. */
  drawn(steps: HTMLElement): void;
  /** A model's answer came, which a saved notebook should have too. */
  answered(): void;
  /** The styles of the explained row's chips, by index in the encoding. */
  styles(): Map<number, Style>;
}

export function explanationPanel(host: Omit<Host, "traits">, listener: PanelListener) {
  const element = h("div", { class: "explanation" });
  let timer: number | undefined;
  let wanted: Question | undefined;
  let leading = 0;
  let stopAsking: (() => void) | undefined;
  // For an outer view's button about the clicked token.
  const action = h("span", { class: "push" });
  host.signal.addEventListener("abort", () => clearTimeout(timer));

  function draw(reply: Explained, question: Question): void {
    if (!wanted || !isSame(wanted, question)) return;
    const findings = reply.findings && h("div", { class: "findings" }, build(reply.findings));
    const heading = h(
      "div",
      { class: "bar" },
      h("span", { class: "title" }, "How ", shortName(question.name), " reads it"),
      action,
      h("button", { onclick: listener.close }, "Close"),
    );
    const guesses = h("div", { class: "guesses" }, build(reply.guesses ?? null));
    const steps =
      reply.steps && h("div", { class: "steps" }, heading, guesses, findings, build(reply.steps));
    stopAsking?.();
    if (reply.pending) awaitGuesses(guesses, question);
    fill(element, steps || findings);
    leading = reply.leading ?? 0;
    recolour();
    if (steps) listener.drawn(steps);
  }

  function awaitGuesses(place: HTMLElement, question: Question): void {
    fill(place, h("span", { class: "muted" }, host.live ? "Asking the model…" : NO_GUESSES));
    stopAsking = poll(host, "text.guess", question, ({ guesses = null, pending }: Guessed) => {
      if (pending) return false;
      fill(place, build(guesses));
      listener.answered();
      return true;
    });
  }

  /** Gives each token in the stages and in the model's steps the colour of its chip. */
  function recolour(): void {
    const tokens = element.querySelectorAll<HTMLElement>("[style*='--token']");
    const styles = tokens.length ? listener.styles() : undefined;
    for (const token of tokens) {
      const own = styles?.get(Number(token.style.getPropertyValue("--token")) + leading);
      if (!own) continue;
      token.className = own.class.replace(/ cut\S*/g, "");
      token.style.background = own.style?.replace("background:", "") ?? "";
    }
  }

  const ask = latest(host, "text.explain", draw, () => fill(element));

  function clear(): void {
    clearTimeout(timer);
    stopAsking?.();
    wanted = undefined;
    host.report("text.explain", null);
    fill(element);
  }

  function show(question: Question): void {
    if (wanted && isSame(wanted, question)) return recolour();
    const isTyping = wanted !== undefined && wanted.text !== question.text;
    clearTimeout(timer);
    stopAsking?.();
    wanted = question;
    const hasSubject = question.selection !== null || question.token !== null;
    if (!hasSubject) element.querySelector(".steps")?.remove();
    if (!host.can("text.explain", question))
      draw({ findings: null, steps: hasSubject ? NOT_SAVED : null }, question);
    else if (isTyping) timer = setTimeout(() => ask(question), PAUSE_MS);
    else ask(question);
  }

  return { element, action, show, clear };
}

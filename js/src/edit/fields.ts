/** The controls of the forms. Each has a key, by which it keeps the focus when they are redrawn. */
import { needs } from "../shared/controls";
import { fill, h, type Attributes, type Child } from "../shared/dom";
import { sentence } from "../shared/sentence";
import type { Session } from "./session";

const ESCAPES: Record<string, string> = { "\n": "\\n", "\r": "\\r", "\t": "\\t", "\\": "\\\\" };
const MEANINGS = Object.fromEntries(Object.entries(ESCAPES).map(([a, b]) => [b, a]));
const CHOOSING_KEYS = /^(Arrow.*|Page.*|Home|End|\S)$/;

/** A text field cannot hold a line break, so it is typed as `\n`. */
export const escaped = (text: string) => text.replace(/[\n\r\t\\]/g, (found) => ESCAPES[found]);
export const unescaped = (text: string) => text.replace(/\\[nrt\\]/g, (found) => MEANINGS[found]);

type TextField = HTMLInputElement | HTMLTextAreaElement;

/** Whether a field holds typing that has not been applied. */
export const isTypedIn = (field: TextField) =>
  field.dataset.applied !== undefined && field.value !== field.dataset.applied;

export class Fields {
  private isRedrawing = false;

  constructor(
    private session: Session,
    private isLive: boolean,
  ) {}

  private common(key: string, label: string): Attributes {
    return { "data-key": key, "aria-label": label, ...needs(this.isLive) };
  }

  /** A double click makes one change. */
  button(key: string, content: Child, press: () => void, more: Attributes = {}): HTMLElement {
    const onclick = ({ detail }: MouseEvent) => detail < 2 && press();
    const title = more.title ? { "aria-label": more.title } : {};
    return h(
      "button",
      { "data-key": key, onclick, ...title, ...more, ...needs(this.isLive) },
      content,
    );
  }

  check(key: string, label: string, checked: boolean, change: (checked: boolean) => void) {
    const onchange = () => change(input.checked);
    const input = h("input", { type: "checkbox", checked, onchange, ...this.common(key, label) });
    return input;
  }

  /** The browser's own `change` would miss what was typed before the field was drawn again. */
  private applying<Field extends TextField>(
    field: Field,
    onEnter: boolean,
    change: () => void,
  ): Field {
    const apply = () => {
      if (this.isRedrawing || !isTypedIn(field)) return;
      field.dataset.applied = field.value;
      change();
    };
    field.dataset.applied = field.value;
    field.onblur = apply;
    field.onkeydown = (event) => {
      if (!onEnter || event.key !== "Enter" || event.isComposing) return;
      event.preventDefault();
      apply();
    };
    return field;
  }

  /** It applies on Enter, or when the focus leaves it. */
  text(key: string, label: string, value: string, change: (text: string) => void, more = {}) {
    const attributes = { type: "text", value: escaped(value), spellcheck: "false", dir: "auto" };
    const input = h("input", { ...attributes, ...more, ...this.common(key, label) });
    return this.applying(input, true, () => change(unescaped(input.value)));
  }

  /** For source code. With `isOneLine`, Enter applies it. */
  area(
    key: string,
    label: string,
    value: string,
    change: (text: string) => void,
    isOneLine = true,
  ) {
    const shown = isOneLine ? value.replace(/[\n\r\t]/g, (found) => ESCAPES[found]) : value;
    const area = h("textarea", { spellcheck: "false", ...this.common(key, label) }, shown);
    return this.applying(area, isOneLine, () => change(area.value));
  }

  select(
    key: string,
    label: string,
    choices: string[],
    value: string,
    change: (v: string) => void,
  ) {
    const options = choices.map((name) => h("option", { selected: name === value }, name));
    const onchange = () => change(select.value);
    // A closed menu would take each key as a choice, and so make an edit for each.
    function onkeydown(event: KeyboardEvent): void {
      if (event.ctrlKey || event.metaKey || !CHOOSING_KEYS.test(event.key)) return;
      event.preventDefault();
      select.showPicker();
    }
    const select = h("select", { onchange, onkeydown, ...this.common(key, label) }, options);
    return select;
  }

  /** The error of the last change, if it was made at `place`. */
  error(place: string): Child {
    const { error } = this.session;
    if (error?.place !== place) return null;
    const element = sentence(error.message, "edit-error");
    element.role = "alert";
    return element;
  }

  /** Redraws `parent`. What is being typed stays, and so does what waits or was refused. */
  redraw(parent: HTMLElement, draw: () => Child): void {
    const active = (parent.getRootNode() as ShadowRoot).activeElement as HTMLElement | null;
    const focused = active && parent.contains(active) ? active.dataset.key : undefined;
    const texts = () => [...parent.querySelectorAll<TextField>("[data-applied]")];
    const before = new Map(texts().map((each) => [each.dataset.key, each]));
    const scrolled = parent.querySelector(".scroll")?.scrollTop ?? 0;
    this.isRedrawing = true;
    fill(parent, draw());
    this.isRedrawing = false;
    for (const each of texts()) {
      const old = before.get(each.dataset.key);
      if (!old) continue;
      const isAwaited = this.session.error || this.session.isBusy;
      if (isTypedIn(old) || (isAwaited && old.defaultValue === each.defaultValue))
        [each.value, each.dataset.applied] = [old.value, old.dataset.applied];
      each.setSelectionRange(old.selectionStart, old.selectionEnd);
    }
    parent.querySelector(".scroll")?.scrollTo(0, scrolled);
    if (!focused) return;
    const controls = [...parent.querySelectorAll<HTMLElement>("[data-key]:enabled")];
    // A control that goes away hands the focus to the view, which still hears the keys.
    const next = controls.find((each) => each.dataset.key === focused);
    (next ?? parent.closest<HTMLElement>(".edit-view"))?.focus({ preventScroll: true });
  }
}

export function labelled(label: string, ...controls: Child[]): HTMLElement {
  return h("label", { class: "field" }, h("span", { class: "muted" }, label), controls);
}

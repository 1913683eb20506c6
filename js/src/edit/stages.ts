/** The stages in the order in which they run, to switch off, move, add and change. */
import { h, type Child } from "../shared/dom";
import type { Host } from "../shared/host";
import { escaped, labelled, type Fields } from "./fields";
import {
  newKey,
  type Choices,
  type EditState,
  type Line,
  type Role,
  type Session,
  type Stage,
} from "./session";

const TITLES: Record<Role, string> = {
  normalizer: "Normalizer",
  pre_tokenizer: "Pre-tokenizer",
  post_processor: "Post-processor",
  decoder: "Decoder",
};
const ADD = "Add…";

type Pattern = { Regex?: string; String?: string };
type TemplateItem = Record<string, { id: string; type_id: number }>;

/** `[CLS] $A [SEP] $B:1`, as `tokenizers` writes a template. */
function templateText(items: TemplateItem[]): string {
  const words = items.map((item) => {
    const [[kind, { id, type_id }]] = Object.entries(item);
    return `${kind === "Sequence" ? "$" : ""}${id}${type_id ? `:${type_id}` : ""}`;
  });
  return words.join(" ");
}

function templateItems(text: string): TemplateItem[] {
  return (text.match(/\S+/g) ?? []).map((word) => {
    const [, name, type = "0"] = word.match(/^(.+?)(?::(\d+))?$/su) ?? [];
    const isText = name === "$A" || name === "$B";
    const id = isText ? name[1] : name;
    return { [isText ? "Sequence" : "SpecialToken"]: { id, type_id: Number(type) } };
  });
}

/** Python works out a template's `special_tokens`. */
function optionsOf(stage: Stage): [string, unknown][] {
  return Object.entries(stage).filter(([name]) => name !== "type" && name !== "special_tokens");
}

function optionsInBrief(stage: Stage, choices: Choices): string {
  const words = optionsOf(stage).map(([name, value]) => {
    if (typeof value === "boolean") return value ? name : "";
    if (name === "pattern") {
      const { Regex, String } = value as Pattern;
      return Regex === undefined ? `“${escaped(String ?? "")}”` : `/${Regex}/`;
    }
    if (name === "single") return templateText(value as TemplateItem[]);
    if (Array.isArray(value)) return name === "pair" ? "" : value[0];
    return name in choices ? value : typeof value === "string" ? `“${escaped(value)}”` : value;
  });
  return words.filter((word) => word !== "").join(" ");
}

/** `change` gets the options that differ, as a function of the stage as it is by then. */
function optionsForm(
  fields: Fields,
  place: string,
  stage: Stage,
  choices: Choices,
  change: (options: (now: Stage) => object) => void,
): HTMLElement {
  function control(name: string, value: unknown): Child {
    const [key, set] = [`${place} ${name}`, (to: unknown) => change(() => ({ [name]: to }))];
    if (typeof value === "boolean")
      return h("label", { class: "toggle" }, fields.check(key, name, value, set), name);
    if (name === "pattern") {
      const { Regex, String = "" } = value as Pattern;
      const isRegex = Regex !== undefined;
      const switched = (on: boolean) =>
        change((now) => {
          const [source] = Object.values(now.pattern as Pattern);
          return { pattern: on ? { Regex: source } : { String: source } };
        });
      return [
        labelled(
          name,
          isRegex
            ? fields.area(key, name, Regex, (text) => set({ Regex: text }))
            : fields.text(key, name, String, (text) => set({ String: text })),
        ),
        h(
          "label",
          { class: "toggle" },
          fields.check(`${key} regex`, "regular expression", isRegex, switched),
          "regular expression",
        ),
      ];
    }
    const text = (shown: string, read: (typed: string) => unknown) =>
      labelled(
        name,
        fields.text(key, name, shown, (typed) => set(read(typed))),
      );
    if (name in choices)
      return labelled(name, fields.select(key, name, choices[name], `${value}`, set));
    if (name === "single" || name === "pair")
      return text(templateText(value as TemplateItem[]), templateItems);
    if (Array.isArray(value)) return text(value[0], (typed) => [typed, 0]);
    if (typeof value === "number") return text(`${value}`, wholeNumber);
    return text(`${value}`, (typed) => typed);
  }

  const controls = optionsOf(stage).map(([name, value]) => control(name, value));
  return h("div", { class: "options" }, controls);
}

/** Other text goes to Python as it is, for its error. */
export function wholeNumber(typed: string): number | string {
  return /^\s*\d[\d,_]*\s*$/.test(typed) ? Number(typed.replace(/\D/g, "")) : typed;
}

export function stagesPanel(
  { traits }: Host<EditState>,
  session: Session,
  fields: Fields,
  redraw: () => void,
): Child {
  const { choices } = traits.get("_about");

  /** `alter` gets the role's lines as they are when the change's turn comes. */
  function change(role: Role, place: string, alter: (lines: Line[]) => unknown): void {
    session.change(place, () => {
      const lines = structuredClone(session.lines[role]);
      return alter(lines) === false ? undefined : { control: "stages", role, lines };
    });
  }

  function open(key: string | null): void {
    traits.set({ _open: key, _lines: session.lines });
    redraw();
  }

  function line(role: Role, { key, stage, isOn }: Line, at: number, count: number): HTMLElement {
    const isOpen = traits.get("_open") === key;
    const name = `${stage.type} ${TITLES[role].toLowerCase()}`;
    const alter = (how: (lines: Line[], now: number) => void) =>
      change(role, key, (lines) => {
        const now = lines.findIndex((each) => each.key === key);
        return now >= 0 && void how(lines, now);
      });

    function mover(label: string, symbol: string, step: number): HTMLElement {
      const move = () =>
        alter((lines, now) => lines.splice(Math.max(0, now + step), 0, ...lines.splice(now, 1)));
      const disabled = at + step < 0 || at + step >= count;
      const more = { class: "quiet", title: `Move ${name} ${label}`, disabled };
      return fields.button(`${key} ${label}`, symbol, move, more);
    }

    const words = [
      h("span", { class: "title" }, stage.type),
      h("span", { class: "muted brief" }, optionsInBrief(stage, choices)),
    ];
    const opener = {
      class: "quiet stage-name",
      "data-key": `${key} form`,
      "aria-expanded": isOpen,
      onclick: () => open(isOpen ? null : key),
    };
    const remove = () => alter((lines, now) => lines.splice(now, 1));
    const setOptions = (options: (now: Stage) => object) =>
      alter((lines, now) => Object.assign(lines[now].stage, options(lines[now].stage)));
    return h(
      "li",
      { class: isOn ? "stage" : "stage off" },
      h(
        "div",
        { class: "stage-line" },
        fields.check(key, name, isOn, (on) => alter((lines, now) => (lines[now].isOn = on))),
        optionsOf(stage).length
          ? h("button", opener, words)
          : h("span", { class: "stage-name" }, words),
        count > 1 && [mover("up", "↑", -1), mover("down", "↓", 1)],
        fields.button(`${key} remove`, "×", remove, { class: "quiet", title: `Remove ${name}` }),
      ),
      isOpen && optionsForm(fields, key, stage, choices, setOptions),
      fields.error(key),
    );
  }

  function section(role: Role): HTMLElement {
    const [lines, menu] = [session.lines[role], traits.get("_about").menu[role]];
    function add(type: string): void {
      const key = newKey();
      traits.set({ _open: key });
      change(role, role, (all) => {
        // ByteLevel spells the text in bytes, after which a pattern would not see its characters.
        const isBefore = role === "pre_tokenizer" && all.at(-1)?.stage.type === "ByteLevel";
        const stage = { type, ...menu[type] };
        all.splice(all.length - Number(isBefore), 0, { key, stage, isOn: true });
      });
    }
    const label = `Add a ${TITLES[role].toLowerCase()}`;
    return h(
      "section",
      { "aria-label": TITLES[role] },
      heading(TITLES[role], fields.select(role, label, [ADD, ...Object.keys(menu)], ADD, add)),
      h(
        "ol",
        {},
        lines.map((each, at) => line(role, each, at, lines.length)),
      ),
      fields.error(role),
    );
  }

  const { pattern, model } = session.parts;
  const setPattern = (pattern: string) =>
    session.change("pattern", () => ({ control: "pattern", pattern }));
  return [
    section("normalizer"),
    section("pre_tokenizer"),
    pattern !== null &&
      h(
        "section",
        {},
        heading("Pattern that splits words"),
        fields.area("pattern", "Pattern", pattern, setPattern),
        fields.error("pattern"),
      ),
    h("section", {}, heading("Model", h("span", { class: "model" }, model))),
    section("post_processor"),
    section("decoder"),
  ];
}

export function heading(title: string, ...trailing: Child[]): HTMLElement {
  return h("div", { class: "heading" }, h("span", { class: "muted" }, title), trailing);
}

/** The added tokens, the roles, and the settings of the model's config. */
import { h, type Child } from "../shared/dom";
import { integer } from "../shared/format";
import { labelled, unescaped, type Fields } from "./fields";
import type { AddedToken, Change, Session } from "./session";
import { heading, wholeNumber } from "./stages";

const FLAGS = ["special", "normalized", "single_word", "lstrip", "rstrip"];
const LISTED = 100;

/** What the panel keeps from one drawing to the next. */
export interface TokensState {
  search: string;
  /** The last search that was added as a token. */
  applied: string;
  /** The token whose flags are open. */
  open: string | null;
}

export function tokensPanel(
  session: Session,
  fields: Fields,
  state: TokensState,
  redraw: () => void,
): Child {
  const { added, roles } = session.parts;

  function line({ id, content, flags }: AddedToken): HTMLElement {
    const place = `token ${content}`;
    const isOpen = state.open !== null && session.token(state.open)?.id === id;
    const alter = (how: (now: AddedToken) => Change) =>
      session.change(place, () => {
        const now = session.token(content);
        return now && how(now);
      });
    function flag(name: string): HTMLElement {
      const set = (on: boolean) =>
        alter((now) => {
          const all = FLAGS.map((each) => [each, each === name ? on : now.flags.includes(each)]);
          return { control: "add", token: { content: now.content, ...Object.fromEntries(all) } };
        });
      const input = fields.check(`${place} ${name}`, name, flags.includes(name), set);
      return h("label", { class: "toggle" }, input, name);
    }
    const opener = {
      class: "quiet muted flags",
      "data-key": `${place} flags`,
      "aria-expanded": isOpen,
      onclick: () => ((state.open = isOpen ? null : content), redraw()),
    };
    const rename = (to: string) =>
      alter((now) => ({ control: "rename", old: now.content, new: to }));
    const remove = () => alter((now) => ({ control: "remove", content: now.content }));
    return h(
      "li",
      {},
      h(
        "div",
        { class: "stage-line" },
        h("span", { class: "number muted id" }, id),
        // The field keeps the focus through a renaming.
        fields.text(`id ${id}`, `Token ${id}`, content, rename),
        h("button", opener, flags.includes("special") ? "special" : "added"),
        fields.button(`${place} remove`, "×", remove, {
          class: "quiet",
          title: `Remove ${content}`,
        }),
      ),
      isOpen && h("div", { class: "options" }, FLAGS.map(flag)),
      fields.error(place),
    );
  }

  function add(isSpecial: boolean): void {
    const content = unescaped((search.dataset.applied = state.applied = state.search));
    const token = isSpecial ? { content, special: true } : { content };
    session.change("add", () => ({ control: "add", token }));
  }

  const search = h("input", {
    type: "search",
    value: state.search,
    placeholder: "Find or add a token",
    "aria-label": "Find or add a token",
    "data-key": "search",
    "data-applied": state.applied,
    oninput: () => ((state.search = search.value), showList()),
    onkeydown: ({ key }) => key === "Enter" && state.search && add(false),
  });
  const list = h("div", { class: "scroll added-tokens" });
  function showList(): void {
    const found = added.filter(({ content }) => content.includes(unescaped(state.search)));
    const remark = `${integer(LISTED)} of ${integer(found.length)}. Search for the others.`;
    list.replaceChildren(
      h("ol", {}, found.slice(0, LISTED).map(line)),
      h("div", { class: "muted" }, found.length > LISTED && remark, !found.length && "None."),
    );
  }
  showList();

  function role([name, token]: [string, string | null]): Child {
    const place = `role ${name}`;
    const set = (to: string) =>
      session.change(place, () => ({ control: "role", role: name, token: to }));
    const input = fields.text(place, `${name} token`, token ?? "", set, { placeholder: "none" });
    return labelled(name, input);
  }

  return [
    h(
      "section",
      { "aria-label": "Added tokens" },
      heading(`Added tokens (${integer(added.length)})`),
      h(
        "div",
        { class: "stage-line" },
        search,
        fields.button("add", "Add", () => add(false)),
        fields.button("add special", "Add special", () => add(true)),
      ),
      fields.error("add"),
      list,
    ),
    h(
      "section",
      { "aria-label": "Roles" },
      heading("Roles"),
      h("div", { class: "roles" }, Object.entries(roles).map(role)),
      Object.keys(roles).map((name) => fields.error(`role ${name}`)),
    ),
  ];
}

export function settingsPanel(session: Session, fields: Fields): Child {
  const { limit, template } = session.parts;
  const send = (change: Change) => session.change(change.control, () => change);
  const setLimit = (typed: string) =>
    send({ control: "limit", limit: typed.trim() ? wholeNumber(typed) : null });
  const setTemplate = (template: string) => send({ control: "chat_template", template });
  return [
    h(
      "section",
      {},
      heading("The model's limit in tokens"),
      fields.text("limit", "model_max_length", `${limit ?? ""}`, setLimit, { placeholder: "none" }),
      fields.error("limit"),
    ),
    h(
      "section",
      { class: "template" },
      heading("Chat template"),
      fields.area("template", "Chat template", template ?? "", setTemplate, false),
      fields.error("chat_template"),
    ),
  ];
}

/** What the edits do beyond the text: the characters still lost, the corpus's figures, the notes. */
import { fill, h, type Child } from "../shared/dom";
import { integer, plural } from "../shared/format";
import { latest, type Host } from "../shared/host";
import { sentence } from "../shared/sentence";
import { visible } from "../shared/visible";
import type { Fields } from "./fields";
import type { Cell, EditState, Figures, Losses, Session } from "./session";

// They take longer than the text, and the kernel does one thing at a time, so they wait a little.
const PAUSE_MS = 200;
const NO_VOCABULARY = "The files have no vocabulary, so what is lost cannot be told.";
const NO_UNKNOWN = "Some characters have no token, and there is no unknown token for them.";
const PLACES = { whole: "the text and the corpus", sample: "the text and the corpus's sample" };
const ADDING = ", and add what is missing";
const BUTTONS = { extend: "Add them to the vocabulary", train: "Build a vocabulary" };

function cell({ before, after, trend }: Cell): HTMLElement {
  const change = after && [
    h("span", { class: "muted" }, before, " → "),
    h("b", { class: trend }, after),
  ];
  return h("td", { class: "number" }, change ?? before);
}

function figuresTable({ columns, rows, remarks }: Figures): Child {
  const head = columns.map((name, index) => h("th", { class: index > 0 && "number" }, name));
  const body = rows.map(([label, cells]) =>
    h("tr", {}, h("th", { scope: "row" }, h("bdi", {}, label)), cells.map(cell)),
  );
  const table = h("table", { class: "data" }, h("tr", {}, head), body);
  return [
    h("div", { class: "scroll", tabindex: 0, role: "group", "aria-label": "The corpus" }, table),
    remarks.map((text) => sentence(text, "muted remark")),
  ];
}

export function effects(host: Host<EditState>, session: Session, fields: Fields) {
  const [losses, figures, notes] = ["losses", "figures", "edit-notes"].map((name) =>
    h("div", { class: name }),
  );
  const { corpus } = host.traits.get("_about");
  let known: Losses | undefined;

  function lossesPanel(losses: Losses): Child {
    const { count, characters, addedBy, droppedBy, addsAfterChange, isRestUnread } = losses;
    const where = corpus ? PLACES[corpus] : "the text";
    const text = () => host.traits.get("text");
    const extend = () => session.change("losses", () => ({ control: "extend", text: text() }));
    const keep = () =>
      session.change("losses", () => ({ control: "keep", text: text(), stages: droppedBy }));
    if (!count && !addedBy)
      return [
        h("div", { class: "better" }, `No character of ${where} is lost.`),
        // A sample misses just the rare characters.
        isRestUnread && fields.button("extend", "Add what the whole corpus lacks", extend),
        fields.error("losses"),
      ];
    const more = count - characters.length;
    return [
      count > 0
        ? h("div", { class: "loss" }, `Lost in ${where}: ${plural(count, "distinct character")}`)
        : h("div", {}, addedBy === "train" ? NO_VOCABULARY : NO_UNKNOWN),
      h(
        "div",
        { class: "characters" },
        characters.map(([each, name]) => h("bdi", { title: name }, visible(each))),
        more > 0 && h("span", { class: "muted" }, `and ${integer(more)} more`),
      ),
      h(
        "div",
        { class: "bar" },
        droppedBy.length > 0 &&
          fields.button(
            "keep",
            `Change the ${droppedBy.join(" and ")}${addsAfterChange ? ADDING : ""}`,
            keep,
          ),
        addedBy && fields.button("extend", BUTTONS[addedBy], extend),
      ),
      fields.error("losses"),
    ];
  }

  const showLosses = () => fields.redraw(losses, () => known && lossesPanel(known));

  function asker<Reply>(element: HTMLElement, method: string, draw: (reply: Reply) => void) {
    const ask = latest(host, method, (reply: Reply) => (draw(reply), (element.ariaBusy = null)));
    let timer: number | undefined;
    host.signal.addEventListener("abort", () => clearTimeout(timer));
    return (more = {}) => {
      element.ariaBusy = "true";
      clearTimeout(timer);
      timer = setTimeout(() => ask(more), host.live ? PAUSE_MS : 0);
    };
  }

  const askLosses = asker(
    losses,
    "edit.losses",
    (reply: Losses) => ((known = reply), showLosses()),
  );
  const askFigures = asker(figures, "edit.figures", (reply: Figures | null) =>
    fill(figures, reply && figuresTable(reply)),
  );
  const askNotes = asker(notes, "edit.notes", (reply: string[]) =>
    fill(
      notes,
      reply.map((note) => sentence(note)),
    ),
  );
  const followText = () => askLosses({ text: host.traits.get("text") });
  return {
    losses,
    figures,
    notes,
    showLosses,
    followText,
    refresh: () => [askFigures, followText, askNotes].forEach((ask) => ask()),
  };
}

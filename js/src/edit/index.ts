/** EditView: a tokenizer's parts as forms, beside a text and a corpus before and after the edits. */
import { Switches } from "../compare/state";
import { tokensTab } from "../compare/tokens";
import { compareStyles } from "../compare/view";
import { widget } from "../shared/adapter";
import { shortName, tabs } from "../shared/controls";
import { fill, h, type Child } from "../shared/dom";
import { bound, withParams, type Host } from "../shared/host";
import styles from "./edit.css";
import { effects } from "./effects";
import { Fields, isTypedIn } from "./fields";
import { editAnswers, recipeOf, Session, type EditState, type Parts } from "./session";
import { stagesPanel } from "./stages";
import { settingsPanel, tokensPanel, type TokensState } from "./tokens";

function draw(root: HTMLElement, outer: Host<EditState>, parts: Parts): void {
  const { traits } = outer;
  const session: Session = new Session(outer, parts, changed);
  const host = withParams(outer, () => ({ recipe: session.parts.recipe }));
  const fields = new Fields(session, host.live);
  const beyond = effects(host, session, fields);

  const set: typeof traits.set = (changes) => {
    traits.set(changes);
    if ("text" in changes) beyond.followText();
  };
  traits.watch("text", beyond.followText);
  const texts = tokensTab(
    { ...host, traits: { ...traits, set } },
    new Switches(bound(traits, "_off")),
  );

  const drawings = new Map<HTMLElement, () => Child>();
  const redraw = () => drawings.forEach((drawing, element) => fields.redraw(element, drawing));
  function drawn(className: string, drawing: () => Child): HTMLElement {
    const element = h("div", { class: className }, drawing());
    drawings.set(element, drawing);
    return element;
  }

  const code = h("code", {}, parts.code);
  function changed(isNewResult: boolean): void {
    if (isNewResult) {
      texts.refresh();
      beyond.refresh();
      fill(code, session.parts.code);
    }
    redraw();
    beyond.showLosses();
  }

  function onkeydown(event: KeyboardEvent): void {
    const target = event.target as HTMLInputElement;
    const isTyping = target.matches(".editor *") || isTypedIn(target);
    if (isTyping || !(event.ctrlKey || event.metaKey) || event.key.toLowerCase() !== "z") return;
    event.preventDefault();
    if (event.shiftKey) session.redo();
    // What was refused made no step, so only the field goes back.
    else if (
      session.error &&
      target.matches("[data-applied]") &&
      target.value !== target.defaultValue
    ) {
      target.value = target.dataset.applied = target.defaultValue;
      session.change("", () => undefined);
    } else session.undo();
  }

  const tokens: TokensState = { search: "", applied: "", open: null };
  const forms = {
    Stages: () => drawn("form", () => stagesPanel(host, session, fields, redraw)),
    Tokens: () => drawn("form", () => tokensPanel(session, fields, tokens, redraw)),
    Settings: () => drawn("form", () => settingsPanel(session, fields)),
  };
  // Quick clicks on these each count.
  const travel = (label: string, canGo: boolean, onclick: () => void) =>
    fields.button(label, label, onclick, { disabled: !canGo, onclick });
  const history = drawn("bar push history", () => [
    fields.error(""),
    travel("Undo", session.canUndo, () => session.undo()),
    travel("Redo", session.canRedo, () => session.redo()),
  ]);
  const title = h("span", { class: "title" }, shortName(traits.get("_about").name));
  root.classList.add("edit-view");
  root.tabIndex = -1;
  root.addEventListener("keydown", onkeydown);
  root.append(
    h("div", { class: "bar" }, title, history),
    h(
      "div",
      { class: "columns" },
      h("div", { class: "forms" }, tabs(forms, bound(traits, "_tab"))),
      h(
        "div",
        { class: "results" },
        h("div", { class: "compare-view" }, texts.element),
        beyond.losses,
        beyond.figures,
        beyond.notes,
      ),
    ),
    h("pre", { class: "edit-code", tabindex: 0, "aria-label": "view.code" }, code),
  );
  beyond.refresh();
}

async function mountEdit(root: HTMLElement, host: Host<EditState>): Promise<void> {
  try {
    const parts = await host.request<Parts>("edit.parts", { recipe: recipeOf(host) });
    if (!host.signal.aborted) draw(root, host, parts);
  } catch (error) {
    host.report(mountEdit, (error as Error).message);
  }
}

export default widget(mountEdit, editAnswers, compareStyles, styles);

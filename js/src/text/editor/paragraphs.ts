/** The layout of paragraphs: each has its own direction, and a very long one is several blocks. */
import { h } from "../../shared/dom";
import { StateField, findClusterBreak, type Extension, type Text } from "@codemirror/state";
import { Decoration, EditorView, WidgetType, type DecorationSet } from "@codemirror/view";

// CodeMirror leaves out parts of a block of 20,000 units, and guesses their height from the width
// of Latin letters. In Chinese it is then thousands of characters off. Blocks also lay out faster.
const BLOCK = 4000;
const LONGEST_WORD = 60;

class Divider extends WidgetType {
  toDOM = () => h("div");
}

const divider = Decoration.widget({ widget: new Divider(), block: true });

/** After the next space, or else after the grapheme at `position`. */
function boundaryNear(doc: Text, position: number): number {
  const ahead = doc.sliceString(position, position + LONGEST_WORD);
  return position + (ahead.indexOf(" ") + 1 || findClusterBreak(ahead, 0));
}

/** Adds dividers to the paragraphs from `from` to `to`, until no block is twice `BLOCK` long. */
function divided(dividers: DecorationSet, doc: Text, from: number, to: number): DecorationSet {
  const add = [];
  for (let number = doc.lineAt(from).number; number <= doc.lineAt(to).number; number++) {
    const line = doc.line(number);
    const ends: number[] = [];
    dividers.between(line.from, line.to, (position) => void ends.push(position));
    let start = line.from;
    for (const end of [...ends, line.to]) {
      while (end - start > 2 * BLOCK)
        add.push(divider.range((start = boundaryNear(doc, start + BLOCK))));
      start = end;
    }
  }
  return dividers.update({ add });
}

const blocks = StateField.define<DecorationSet>({
  create: ({ doc }) => divided(Decoration.none, doc, 0, doc.length),
  update(old, { changes, newDoc }) {
    let dividers = old.map(changes);
    changes.iterChangedRanges((_from, _to, from, to) => {
      const filter = (position: number) => newDoc.lineAt(position).length > BLOCK;
      dividers = divided(dividers.update({ filter }), newDoc, from, to);
    });
    return dividers;
  },
  provide: (field) => EditorView.decorations.from(field),
});

const ownDirection = Decoration.line({ attributes: { dir: "auto" } });

const directions = EditorView.decorations.of(({ state, viewport: { from, to } }) => {
  const starts = [];
  for (let at = from; at <= to; at = state.doc.lineAt(at).to + 1)
    starts.push(ownDirection.range(state.doc.lineAt(at).from));
  state.field(blocks).between(from, to, (at) => void starts.push(ownDirection.range(at)));
  return Decoration.set(starts, true);
});

/**
 * Left to the browser, typing over many blocks removes them from the page, and CodeMirror can miss
 * that: it then shows the letter, and holds the old text.
 */
const typingOverBlocks = EditorView.domEventHandlers({
  beforeinput({ inputType, data }, view) {
    const { from, to } = view.state.selection.main;
    if (inputType !== "insertText" || !data || to - from < BLOCK || view.state.readOnly) return;
    const typed = { scrollIntoView: true, userEvent: "input.type" };
    view.dispatch(view.state.replaceSelection(data), typed);
    return true;
  },
});

export const paragraphs: Extension = [
  typingOverBlocks,
  blocks,
  directions,
  EditorView.perLineTextDirection.of(true),
  EditorView.lineWrapping,
];

/** The editor's keys, its undo, and its handling of line ends. */
import { history, historyKeymap, insertNewline, standardKeymap } from "@codemirror/commands";
import { EditorState, StateField, type Extension, type Transaction } from "@codemirror/state";
import { Decoration, EditorView, keymap, type KeyBinding } from "@codemirror/view";

/** Only typing and deleting join their like. A paste or a cut is a step of its own. */
function kindOf(edit: Transaction): string | null {
  if (edit.isUserEvent("input.type")) return "type";
  return edit.isUserEvent("delete") && !edit.isUserEvent("delete.cut") ? "delete" : null;
}

const lastKind = StateField.define<string | null>({
  create: () => null,
  update: (old, edit) => (edit.docChanged ? kindOf(edit) : old),
});

/** One undo takes back a word that was typed, however slowly, or a run of deletions. */
const undoByWords = history({
  newGroupDelay: Infinity,
  joinToEvent(edit: Transaction, isAdjacent: boolean) {
    let startsWord = false;
    edit.changes.iterChanges((from, _to, _newFrom, _newTo, inserted) => {
      const before = edit.startState.sliceDoc(Math.max(0, from - 1), from);
      startsWord ||= /^\S[\s\p{P}]/u.test(before + inserted.sliceString(0, 1));
    });
    const isSameKind = kindOf(edit) !== null && kindOf(edit) === edit.startState.field(lastKind);
    return isAdjacent && isSameKind && !startsWord;
  },
});

function splitsLineEnd(state: EditorState, position: number): boolean {
  return position > 0 && state.sliceDoc(position - 1, position + 1) === "\r\n";
}

/** A carriage return is a character like any other, but the caret never parts it from its LF. */
const carriageReturns = [
  EditorState.lineSeparator.of("\n"),
  EditorView.atomicRanges.of(({ state }) => {
    const { head } = state.selection.main;
    const middles = [head - 1, head + 1].filter((position) => splitsLineEnd(state, position));
    return Decoration.set(middles.map((at) => Decoration.mark({}).range(at - 1, at + 1)));
  }),
  EditorState.transactionFilter.of((edit) => {
    const { head, empty } = edit.newSelection.main;
    const isBetween = empty && !edit.docChanged && splitsLineEnd(edit.startState, head);
    return isBetween ? [edit, { selection: { anchor: head - 1 } }] : edit;
  }),
];

function insertTab(view: EditorView): boolean {
  if (!view.state.readOnly)
    view.dispatch(view.state.replaceSelection("\t"), { scrollIntoView: true, userEvent: "input" });
  return true;
}

const ownKeys: KeyBinding[] = [
  { key: "Enter", run: insertNewline },
  // People press these to run the cell, and mean no change to the text.
  ...["Shift", "Mod", "Alt"].map((modifier) => ({ key: `${modifier}-Enter`, run: () => true })),
  // The Tab key moves the focus.
  { key: "Ctrl-i", run: insertTab },
];

export const keys: Extension = [
  lastKind,
  undoByWords,
  carriageReturns,
  keymap.of([...ownKeys, ...standardKeymap, ...historyKeymap]),
];

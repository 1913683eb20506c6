"""A tokenizer's notes as findings, so that a test can choose one by its kind."""

from tokwidget.tokenizer import internals


def notes_by_kind(tok):
    return {note.kind: note for note in internals(tok).spec.remarks.notes}

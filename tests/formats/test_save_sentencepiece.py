"""A SentencePiece source is saved as a tokenizer.model, which `sentencepiece` reads alike."""

from dataclasses import replace

import pytest
import sentencepiece

import tokwidget as tw
from format_checks import awkward_texts, train_pieces
from resources import ROOT, shared
from tokwidget import spec
from tokwidget.tokenizer import internals

STORED = ROOT / "tests" / "data" / "saved-sentencepiece"
DUTCH = ["de veerboot vertrekt om negen uur", "de vuurtoren staat aan zee… ☂"] * 3
# transformers converts the file by rules of its own.
pytestmark = pytest.mark.filterwarnings("ignore:.*gives other ids")


def saved_and_opened(tok, folder):
    ours = tw.load(tok.save(folder))
    theirs = sentencepiece.SentencePieceProcessor(str(folder / "tokenizer.model"))
    assert len(ours) == len(tok) == theirs.vocab_size()
    for text in [*DUTCH[:2], *awkward_texts(["[X]", "<c>", "<pad>"], 60)]:
        ids, expected = tok.encode(text).ids, theirs.encode(text)
        assert ours.encode(text).ids == ids, text
        if isinstance(internals(tok).spec.model, spec.Unigram):
            # A listed difference: paths of equal score, such as `a aa` and `aa a`.
            assert sorted(ids) == sorted(expected), text
        else:
            assert ids == expected, text
        assert ours.decode(ids) == theirs.decode(ids) == tok.decode(ids), text
    return theirs


def trained(folder, **options):
    symbols = {"user_defined_symbols": ["[X]", "…"], "control_symbols": ["<c>"]}
    (path := folder / "own.model").write_bytes(train_pieces(**symbols, **options))
    return tw.load(path)


def test_the_stored_folder_opens():
    """Never write this folder again: it stands for those that users have saved."""
    tok = tw.load(STORED)
    assert tok.encode("all the bells").ids == [13, 8, 9, 6, 15, 4, 19]
    assert tok.special_tokens == {"unk": "<unk>", "bos": "<s>", "eos": "</s>"}


@pytest.mark.parametrize(
    "options",
    [
        {"model_type": "bpe", "byte_fallback": True},
        {"model_type": "bpe", "split_by_whitespace": False},
        {"model_type": "unigram"},
        {"model_type": "char"},
    ],
    ids=["bytes", "phrases", "unigram", "char"],
)
def test_changed_models(options, tmp_path):
    source = trained(tmp_path, **options)
    pruned = tw.prune(source, DUTCH)
    changed = {"same": source, "pruned": pruned}
    changed["edited"] = tw.edit(source, special_tokens={"pad": "<pad>"}, rename={"<c>": "<d>"})
    changed["extended"] = tw.extend(source, DUTCH, 12)
    changed["both"] = tw.extend(pruned, DUTCH, 12)
    changed["retrained"] = tw.train(DUTCH, 320, like=source)
    if options["model_type"] != "unigram":
        changed["added"] = tw.extend(tw.edit(source, add=["uur", "½"]), DUTCH, 3)
    for name, tok in changed.items():
        theirs = saved_and_opened(tok, tmp_path / name)
        assert theirs.bos_id() == tok.token_to_id("<s>")


@pytest.mark.parametrize("path", ["mistral-v0.3/tokenizer.model", "xlnet/spiece.model"])
def test_published_models(path, tmp_path):
    saved_and_opened(tw.prune(shared(f"tokenizers/{path}"), vocab_size=5000), tmp_path)


def test_a_token_that_the_library_cannot_find_is_refused(tmp_path):
    with pytest.raises(tw.TokwidgetError, match="'the bells': `sentencepiece` finds a plain one"):
        tw.edit(STORED, add=["the bells"]).save(tmp_path)


def test_the_library_finds_a_token_that_is_added_to_a_unigram(tmp_path):
    source = tw.edit(trained(tmp_path), special_tokens={"pad": "<pad>"})
    added = tw.edit(source, add=["zz"])
    assert added.token_to_id("zz") == len(source)
    for number, tok in enumerate([added, tw.extend(added, DUTCH, 5)]):
        ids = saved_and_opened(tok, tmp_path / str(number)).encode("zz azz uur")
        assert ids == tok.encode("zz azz uur").ids and ids.count(len(source)) == 2


@pytest.mark.parametrize("kind", ["unigram", "bpe"])
@pytest.mark.parametrize("length", [1, 2])
def test_a_removed_piece_comes_back_as_a_special_token(kind, length, tmp_path):
    source = trained(tmp_path, model_type=kind)
    pieces = source.vocab().token[::-1]
    piece = next(token for token in pieces if len(token) == length and token.isalpha())
    tok = tw.edit(tw.edit(source, remove=[piece]), special_tokens={"sep": piece})
    again = tw.load(tok.save(tmp_path / "saved"))
    assert again.encode(f"de {piece} de").ids == tok.encode(f"de {piece} de").ids
    assert again.special_tokens["sep"] == piece
    theirs = sentencepiece.SentencePieceProcessor(str(tmp_path / "saved" / "tokenizer.model"))
    assert theirs.piece_to_id(piece) == tok.token_to_id(piece)
    assert theirs.encode(f"de {piece} de") == tok.encode(f"de {piece} de").ids


def test_what_neither_file_can_say_is_noted_at_once_and_refused(tmp_path):
    tok = tw.edit(tw.load(STORED, split_special_tokens=False), normalizer={"type": "Lowercase"})
    cause = "cannot be saved: tokenizer.model has no form for this normalizer"
    for changed in (tok, tw.prune(tok, ["all"]), tw.extend(tok, ["sab sab"], 1)):
        assert sum(cause in note for note in changed.notes) == 1
    with pytest.raises(tw.TokwidgetError, match=cause):
        tok.save(tmp_path)
    mended = tw.edit(tok, decoder=None, remove=["[x]"])
    assert "cannot be saved" not in str(mended.notes)
    assert (mended.save(tmp_path) / "tokenizer.json").exists()


def test_a_piece_that_only_sentencepiece_would_merge_is_refused(tmp_path):
    source = internals(tw.load(STORED)).spec
    model = replace(source.model, vocab={**source.model.vocab, "sb": len(source.model.vocab)})
    with pytest.raises(tw.TokwidgetError, match="'sb', which its merges never make"):
        tw.Tokenizer(replace(source, model=model)).save(tmp_path)

"""`edit` against the same change made in `tokenizers` or `transformers`."""

import json

import pandas as pd
import pytest
import tokenizers
import transformers

import tokwidget as tw
from resources import hub, shared
from tiny_configs import added, bpe, config, wordlevel
from tokwidget.formats.tokenizer_json.stage_lists import ROLES, STAGE_TYPES, stage_dicts
from tokwidget.tokenizer import internals

BERT, GPT2 = "google-bert/bert-base-uncased", "openai-community/gpt2"
TEXTS = ["Hello, <pad> Wörld! walking COVID19", " the  king's [X] 12345\n", "தமிழ் மொழி", "a[MASK]"]
CHAT = [{"role": "user", "content": "one"}, {"role": "assistant", "content": "two"}]


def ids(tok):
    return [tok.encode(text).ids for text in TEXTS]


def saved_ids(tok, folder):
    loaded = transformers.AutoTokenizer.from_pretrained(tok.save(folder))
    return loaded(TEXTS)["input_ids"]


@pytest.mark.parametrize("name", [BERT, GPT2, "facebook/wav2vec2-base-960h"])
def test_added_tokens_and_roles_get_the_ids_of_transformers(name, tmp_path):
    reference = transformers.AutoTokenizer.from_pretrained(hub(name))
    reference.add_tokens(["COVID", "ing", "[X]", "COVID"])
    for role, token in {"pad_token": "<pad>", "mask_token": "[MASK]"}.items():
        if token in reference.all_special_tokens:
            setattr(reference, role, token)
        else:
            reference.add_special_tokens({role: token})
    roles = {"pad": "<pad>", "mask_token": "[MASK]"}
    tok = tw.edit(hub(name), add=["COVID", "ing", "[X]", "COVID"], special_tokens=roles)
    assert ids(tok) == reference(TEXTS)["input_ids"] == saved_ids(tok, tmp_path)
    assert len(tok) == len(reference)
    assert tok.special_tokens["pad"] == "<pad>"


def test_a_dict_sets_the_flags_of_an_added_token_and_a_string_leaves_them():
    tok = tw.edit("numbers-bpe", add={"content": "ten", "single_word": True})
    assert tok.token_to_id("ten") == 73
    assert tok.encode("ten often").tokens == ["ten", "o", "f", "ten"]
    assert tok.encode("tens").word_ids == tw.edit(tok, add="ten").encode("tens").word_ids == [0, 0]
    loose = tw.edit(tok, add={"content": "ten", "single_word": False})
    assert loose.encode("tens").word_ids == [0, 1]


def test_setting_one_flag_leaves_the_others():
    tok = tw.edit(hub(GPT2), add=[{"content": "<|endoftext|>", "lstrip": True}])
    assert tok.encode("a <|endoftext|>").ids == [64, 50256]
    assert tok.decode([64, 50256]) == "a"


def test_an_added_line_break_does_not_replace_every_space(tmp_path):
    old, text = tw.load(hub("google-t5/t5-small")), "one two\nthree\tfour  five"
    for tokens in (["\n"], ["\n", "\t", "  "]):
        tok = tw.edit(old, add=tokens)
        assert tok.encode("one two").ids == old.encode("one two").ids
        assert set(range(len(old), len(tok))) <= set(tok.encode(text).ids)
    reference = tokenizers.Tokenizer.from_file(str(tok.save(tmp_path) / "tokenizer.json"))
    assert reference.encode(text).ids == tok.encode(text).ids


def test_added_tokens_that_the_normalizer_makes_equal_stay_apart():
    lower = {"type": "Lowercase"}
    for tok in (
        tw.edit(tw.edit("french-bpe", normalizer=lower), add=["<X>", "<x>"]),
        tw.edit(tw.edit("french-bpe", add=["<X>", "<x>"]), normalizer=lower),
    ):
        assert tok.encode("<X><x>", add_special_tokens=False).ids == [96, 97]


def test_an_added_token_is_not_decoded_as_bytes(tmp_path):
    tok, text = tw.edit(hub(GPT2), add=["café", "değil"]), "un café değil"
    loaded = transformers.AutoTokenizer.from_pretrained(tok.save(tmp_path))
    found = tok.encode(text).ids
    assert found[2::2] == [50257, 50258]
    assert tok.decode(found) == loaded.decode(found) == tw.load(tmp_path).decode(found) == text
    with pytest.raises(tw.TokwidgetError, match="spells the bytes <0xE9>"):
        tw.edit(hub(GPT2), add="é")


def test_the_post_processor_inserts_the_new_token_of_a_role(tmp_path):
    tok = tw.edit(hub(BERT), special_tokens={"cls": "<start>"})
    assert tok.encode("a").tokens == ["<start>", "a", "[SEP]"]
    assert ids(tok) == saved_ids(tok, tmp_path)
    # Its `<s>` is still the cls token.
    roberta = tw.edit(hub("FacebookAI/roberta-base"), special_tokens={"bos": "<start>"})
    assert roberta.encode("a").tokens[0] == "<s>"


def test_a_spare_token_can_be_renamed(tmp_path):
    old = tw.load(hub(BERT))
    tok = tw.edit(old, rename={"[unused0]": "tidewrack", "[unused5]": "[E1]", "[unused7]": "ferr"})
    text = "Tidewrack tidewracks a[E1] ferry"
    expected = [1, 1, old.token_to_id("##s"), old.token_to_id("a"), 6, old.token_to_id("ferry")]
    assert len(tok) == len(old) and tok.encode(text).ids[1:-1] == expected
    loaded = transformers.AutoTokenizer.from_pretrained(tok.save(tmp_path))
    assert loaded(text).input_ids[1:-1] == expected


def test_renaming_keeps_the_id_and_all_that_names_the_token(tmp_path):
    source = tw.load(hub(BERT))
    tok = tw.edit(source, rename={"[CLS]": "[SEP]", "[SEP]": "[CLS]", "[UNK]": "[X]"})
    assert tok.encode("a ☃").tokens == ["[SEP]", "a", "[X]", "[CLS]"]
    assert tok.encode("a ☃").ids == source.encode("a ☃").ids
    assert (tok.special_tokens["cls"], tok.token_to_id("[UNK]")) == ("[SEP]", None)
    assert ids(tok) == saved_ids(tok, tmp_path)


def test_a_renamed_token_keeps_its_place_in_the_chat_template(tmp_path):
    old = tw.load(hub("HuggingFaceTB/SmolLM2-135M-Instruct"))
    tok = tw.edit(old, rename={"<|im_end|>": "<end>"})
    assert tok.special_tokens["eos"] == "<end>"
    loaded = transformers.AutoTokenizer.from_pretrained(tok.save(tmp_path))
    assert tok.chat(CHAT).ids == old.chat(CHAT).ids == loaded.apply_chat_template(CHAT)["input_ids"]


def test_removing_takes_what_is_built_from_the_token_and_closes_the_ids():
    source = tw.load("numbers-bpe")
    tok = tw.edit(source, remove=["ix", "[PAD]"])
    gone = set(source.vocab().token) - set(tok.vocab().token)
    assert gone == {"ix", "six", "sixty", "sixteen", "[PAD]"}
    assert tok.vocab().index.tolist() == list(range(len(source) - 5))
    reference = tokenizers.Tokenizer.from_str(json.dumps(tok.to_dict()))
    assert reference.encode("sixty [EOS] two").ids == tok.encode("sixty [EOS] two").ids
    assert tok.encode("sixty").tokens == ["s", "i", "x", "ty"]
    notes = " ".join(tok.notes)
    assert "“sixteen”" in notes and "73 ids moved, from “[EOS]” on: 2 is now 1" in notes


def test_a_token_in_use_goes_only_with_its_use():
    with pytest.raises(tw.TokwidgetError, match="inserted by the post-processor"):
        tw.edit("protein-wordpiece", remove="*")
    tok = tw.edit("protein-wordpiece", remove=["*", "R"], post_processor=None)
    assert tok.encode("H z").ids == [0, 22]
    padded = tw.edit("numbers-bpe", special_tokens={"pad": "[PAD]"})
    with pytest.raises(tw.TokwidgetError, match=r"special_tokens=\{'pad': None\}"):
        tw.edit(padded, remove="[PAD]")
    tok = tw.edit(padded, remove="[PAD]", special_tokens={"pad": "[EOS]"})
    assert tok.encode("one", padding=True, max_length=2).ids == [48, 1]


@pytest.mark.parametrize("add_prefix_space", [False, True])
def test_a_pattern_replaces_byte_levels_own(add_prefix_space, tmp_path):
    stage = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=add_prefix_space)
    source = tw.edit(hub(GPT2), pre_tokenizer=stage)
    own = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"
    tok = tw.edit(source, pattern=own)
    assert ids(tok) == ids(source) == saved_ids(tok, tmp_path)
    by_digit = tw.edit(source, pattern=own.replace(r" ?\p{N}+", r"\p{N}"))
    assert by_digit.encode("a 123").tokens[1:] == ["Ġ", "1", "2", "3"]
    assert any("can no longer be reached" in note for note in by_digit.notes)


def test_a_wrong_pattern_is_named():
    with pytest.raises(tw.TokwidgetError, match=r"gujarati-tts: .*\(a.* is missing"):
        tw.edit("gujarati-tts", pattern="(a")


def test_notes_name_the_words_that_an_added_token_splits():
    notes = " ".join(tw.edit(hub(GPT2), add=["walk", "café"]).notes)
    assert "“walking”" in notes and "'single_word': True" in notes
    assert "comes back as" not in notes
    assert "at least 50,258 rows" in notes
    assert tw.edit(hub(GPT2), special_tokens={"pad": "<|endoftext|>"}).notes == []


def test_a_wrong_id_in_a_post_processor_is_refused():
    processor = tokenizers.processors.TemplateProcessing("$A [EOS]", special_tokens=[("[EOS]", 1)])
    with pytest.raises(tw.TokwidgetError, match=r"inserts id 1 for '\[EOS\]', which has id 2"):
        tw.edit("numbers-bpe", post_processor=processor)


def test_the_unknown_role_mends_a_model_that_would_raise():
    broken = config(bpe(["a"], unk_token="[UNK]"), added_tokens=[added(1, "<s>")])
    tok = tw.edit(broken, special_tokens={"unk": "[UNK]"})
    assert tok.encode("az").ids == [0, 2]
    assert tokenizers.Tokenizer.from_str(json.dumps(tok.to_dict())).encode("az").ids == [0, 2]


def test_template_and_limit_are_set_and_cleared():
    tok = tw.edit("numbers-bpe", chat_template="{{ messages[0].content }}", model_max_length=2)
    assert tok.chat([{"role": "user", "content": "one"}]).ids == [49]
    assert tok.encode("one two six", truncation=True).ids == [49, 51]
    bare = tw.edit(tok, chat_template=None, model_max_length=None)
    assert (bare.chat_template, bare.model_max_length) == (None, None)


@pytest.mark.parametrize(
    "source",
    [*tw.SAMPLES, "tokenizers/gguf", "tokenizers/small", "facebook/wav2vec2-base-960h"],
)
def test_every_tokenizer_takes_its_own_stages_back(source):
    sources = [source]
    if "/" in source:
        is_shared = source.startswith("tokenizers/")
        sources = sorted(shared(source).iterdir()) if is_shared else [hub(source)]
        sources = [path for path in sources if path.suffix not in (".inp", ".out")][:8]
    for each in sources:
        own = internals(tok := tw.load(each)).spec
        lists = {role: stage_dicts(own, role) for role in ROLES}
        same = internals(tw.edit(tok, **json.loads(json.dumps(lists)))).spec
        for field, _ in ROLES.values():
            assert getattr(same, field) == (getattr(own, field) or ())


def test_a_sentencepiece_model_keeps_its_map_by_type_alone():
    source = tw.load(hub("google-t5/t5-small") / "spiece.model")
    stages = stage_dicts(internals(source).spec, "normalizer")
    assert {"type": "Precompiled"} in stages
    tok = tw.edit(source, normalizer=[{"type": "Lowercase"}, *stages])
    assert tok.encode("ＨELLO World").ids == source.encode("hello world").ids


@pytest.mark.parametrize("role", ROLES)
def test_each_example_of_a_stage_is_one_that_tokenizers_takes(role):
    for kind, options in STAGE_TYPES[role].items():
        if kind != "Precompiled":
            stage = {"type": kind, **options}
            # A post-processor's example has the ids of the model that it is known from.
            owners = {"[CLS]": BERT, "<s>": "FacebookAI/roberta-base"}
            source = next((hub(n) for t, n in owners.items() if t in str(stage)), "french-bpe")
            tok = tw.edit(source, **{role: stage})
            reference = json.dumps({**tw.load(source).to_dict(), role: stage})
            assert ids(tok) == [
                tokenizers.Tokenizer.from_str(reference).encode(t).ids for t in TEXTS
            ]


@pytest.mark.parametrize(
    ("edits", "words"),
    [
        ({"normalizer": {"type": "Lowercas"}}, "'Lowercas' is no type of normalizer.*NFC, NFD"),
        ({"normalizer": {"type": "Whitespace"}}, "'Whitespace' is no type of normalizer"),
        ({"normalizer": {"type": "Strip"}}, r"strip_left is missing\. For example: \{"),
        ({"normalizer": {"type": "Precompiled"}}, "no Precompiled normalizer to keep"),
        ({"decoder": [{"type": "WordPiece", "prefx": "_"}]}, "no option 'prefx'.*\"prefix\""),
        ({"pre_tokenizer": {"type": "Punctuation", "behavior": "x"}}, "one of Removed, Isolated"),
        ({"pre_tokenizer": {"type": "Split", "pattern": {"Regex": "(a"}}}, r"\(a"),
        ({"pattern": r"\w+"}, "has none. Its pre-tokenizers: Whitespace"),
        ({"remove": ["sixt"]}, "no token 'sixt' to remove. Did you mean 'sixty'"),
        ({"remove": ["[UNK]"]}, "the model's unknown token"),
        ({"rename": {"six": "6"}}, r"'six' is none. Choose from '\[UNK\]', '\[PAD\]'"),
        ({"rename": {"[PAD]": "six"}}, "which is taken"),
        ({"rename": {"[PAD]": "x1", "[EOS]": "x1"}}, "which is taken"),
        ({"add": [""]}, "is empty"),
        ({"add": [{"content": "a", "strip": True}]}, "no flag 'strip'. Choose from special"),
        ({"special_tokens": {"padding": "x"}}, "no role 'padding'. Choose from bos, eos"),
        ({"chat_template": "{% if %}"}, "no valid Jinja. Line 1"),
        ({"model_max_length": 0}, "must be from 1 to"),
    ],
)
def test_a_wrong_edit_is_named_with_the_choices(edits, words):
    with pytest.raises(tw.TokwidgetError, match=words):
        tw.edit("numbers-bpe", **edits)


@pytest.mark.parametrize(
    "edits", [{"add": [1]}, {"normalizer": "NFC"}, {"rename": ["a"]}, {"pattern": 1}, {"remove": 1}]
)
def test_a_wrong_type_is_a_type_error(edits):
    with pytest.raises(TypeError, match=next(iter(edits))):
        tw.edit("numbers-bpe", **edits)


def test_tokens_may_come_as_an_iterator_or_a_series():
    edits = {"special_tokens": {"pad": "[PAD]"}}
    expected = tw.edit("numbers-bpe", remove=["ix", "ty"], **edits).notes
    assert any("ids moved" in note for note in expected)
    for kind in (iter, pd.Series):
        assert tw.edit("numbers-bpe", remove=kind(["ix", "ty"]), **edits).notes == expected


def test_a_later_edit_drops_the_notes_that_it_makes_untrue():
    first = tw.edit("french-bpe", add=["ou", "<a>"])
    assert [word in " ".join(first.notes) for word in ("inside", "reached", "rows")] == [True] * 3
    assert tw.edit(first, add=[{"content": "ou", "single_word": True}]).notes == []
    sizes = internals(tw.extend(first, ["ж"])).spec.remarks.notes
    (size,) = (note.text for note in sizes if note.kind == "size")
    assert f"{len(first) + 1} rows" in size
    upper = tw.edit("french-bpe", normalizer={"type": "Lowercase"})
    assert upper.notes and tw.edit(upper, normalizer=None).notes == []


def test_a_class_that_pads_left_still_does_with_a_new_pad_token(tmp_path):
    folder = tw.load("french-bpe").save(tmp_path / "llama")
    (folder / "tokenizer_config.json").write_text('{"tokenizer_class": "LlamaTokenizer"}')
    assert transformers.AutoTokenizer.from_pretrained(folder).padding_side == "left"
    source = tw.load(folder)
    tok = tw.edit(source, special_tokens={"pad": "[PAD]"})
    assert tok.encode("je", padding=True, max_length=3).tokens == ["[PAD]", "[PAD]", "je"]
    for name, each in {"same": source, "edited": tok}.items():
        saved = transformers.AutoTokenizer.from_pretrained(each.save(tmp_path / name))
        assert saved.padding_side == "left"


def test_the_stored_padding_outlives_its_token():
    stored = tokenizers.Tokenizer.from_str(json.dumps(tw.load("numbers-bpe").to_dict()))
    stored.enable_padding(direction="left", pad_id=1, pad_token="[PAD]", length=3)
    tok = tw.edit(stored, remove="[PAD]", special_tokens={"pad_token": "<p>"})
    assert tok.encode("one", padding=True).tokens == ["<p>", "<p>", "one"]


def test_a_models_own_role_can_move_while_a_token_is_removed(tmp_path):
    folder = tw.load("numbers-bpe").save(tmp_path)
    settings = {"extra_special_tokens": {"image_token": "[PAD]"}}
    (folder / "tokenizer_config.json").write_text(json.dumps(settings))
    tok = tw.edit(folder, remove="[PAD]", special_tokens={"image": "<i>"})
    assert tok.special_tokens["image"] == "<i>"


@pytest.mark.parametrize(
    ("edits", "words"),
    [
        ({"rename": {"[EOS]": "<e>"}, "chat_template": "[EOS]"}, "still writes “[EOS]”"),
        ({"special_tokens": {"eos": "[PAD]"}}, "The eos token “[PAD]” ends no turn"),
        ({"chat_template": "{{ messages[0].content + pad_token }}"}, "an answer fails"),
    ],
)
def test_an_edit_that_harms_a_chat_says_so(edits, words):
    source = with_chat_template()
    assert not {"chat", "side_effect"} & {n.kind for n in internals(source).spec.remarks.notes}
    assert words in " ".join(tw.edit(source, **edits).notes)


def with_chat_template():
    template = "{% for m in messages %}{{ '<|' + m.role + '|>' + m.content }}[EOS]{% endfor %}"
    template += "{% if add_generation_prompt %}<|assistant|>{% endif %}"
    roles, markers = {"eos": "[EOS]"}, ["<|user|>", "<|assistant|>"]
    return tw.edit("numbers-bpe", add=markers, special_tokens=roles, chat_template=template)


def test_a_chat_keeps_its_ids_when_two_tokens_swap_names():
    source = with_chat_template()
    tok = tw.edit(source, rename={"[EOS]": "[PAD]", "[PAD]": "[EOS]"})
    assert tok.chat(CHAT).ids == source.chat(CHAT).ids and "[PAD]" in tok.chat(CHAT).text


@pytest.mark.parametrize(
    "edits",
    [
        {"rename": {"<|user|>": "<u>"}},
        {"rename": {"<|assistant|>": "<a>"}},
        {"rename": {"[EOS]": "{{"}},
        {"remove": "<|user|>"},
    ],
)
def test_what_the_chat_template_cannot_follow_needs_a_new_one(edits):
    with pytest.raises(tw.TokwidgetError, match="Give a chat_template"):
        tw.edit(with_chat_template(), **edits)
    tok = tw.edit(with_chat_template(), **edits, chat_template="{{ messages[0].content }}")
    assert tok.chat(CHAT).text == "one"


def test_notes_name_split_words_with_marks_a_hidden_token_and_a_lost_letter():
    tamil = config(wordlevel(["[UNK]", "தமிழ்"]), pre_tokenizer={"type": "WhitespaceSplit"})
    assert "split them: “தமிழ்”" in " ".join(tw.edit(tamil, add="தமி").notes)
    assert "does not give that token" in " ".join(tw.edit("french-bpe", add="a[SEP]").notes)
    assert "“ç” comes back as “[UNK]”" in " ".join(tw.edit("french-bpe", remove="ç").notes)

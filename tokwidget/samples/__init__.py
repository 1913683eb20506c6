"""The bundled tokenizers, which are third-party configuration data, and model-written texts."""

from pathlib import Path

from tokwidget.spec import Spec, Unigram, WordLevel, WordPiece

SAMPLES = ("arabic-ctc", "protein-wordpiece", "gujarati-tts", "french-bpe", "numbers-bpe")

_GENERAL_TEXT = "Tokenizers split text unevenly: naïve café, 2024, नमस्ते, 你好 🙂"
_GENERAL_SIZE = 5000
# Alphabets that can spell other texts too, each by tokens that tell it: a transliteration of
# Arabic, and the capitals of an English transcript.
_BY_ALPHABET = {
    ("aa", "ii", "rr"): "kaataba Alrrajulu risaalapan Tawiilapan",
    ("|", "E", "'"): "WE'LL MEET AT THE OLD BOOKSHOP",
}
# (A sample, another beside it) -> a text for the first that suits both, so that there is something
# to compare.
SHARED_TEXTS = {("numbers-bpe", "french-bpe"): "nineteen fourteen seventeen eleven"}
_TEXTS = (
    "The quick brown fox jumps over the lazy dog.",
    "the quick brown fox jumps over the lazy dog",
    "M K T A Y I A K Q R Q I S F V K S H F S R Q",
    "MKTAYIAKQRQISFVKSHFSRQLEERLGLIEVQ",
    "ACGTTGCAAGGCTTAACCGGATATCGCGTA",
    "CC(=O)Oc1ccccc1C(=O)O",
    "Waouf! Marius veut sortir... je suis disponible!",
    "seven hundred forty two nineteen sixty eight",
    "નમસ્તે તમે કેમ છો",
    "नमस्ते, आप कैसे हैं",
    "مرحبا كيف حالك اليوم",
    "привет, как твои дела",
    "həlˈoʊ wˈɜːld, hˌaʊ ɑːɹ juː",
)


def sample_path(name: str) -> Path:
    return Path(__file__).with_name(f"{name}.json")


def example_text(spec: Spec) -> str:
    """A short text that this tokenizer's vocabulary can spell."""
    model = spec.model
    entries = model.pieces if isinstance(model, Unigram) else model.vocab
    if len(entries) >= _GENERAL_SIZE and any(word in entries for word in ("the", "▁the")):
        return _GENERAL_TEXT
    tokens = {*entries, *(token.content for token in spec.added_tokens if not token.special)}
    for telling, text in _BY_ALPHABET.items():
        if isinstance(model, WordLevel) and tokens.issuperset(telling):
            return text
    # Without continuation pieces, WordPiece knows whole words only.
    by_word = isinstance(model, WordPiece) and not any(
        token.startswith(model.continuing_subword_prefix) for token in tokens
    )
    fit, best = max((_fit(text, tokens, by_word), text) for text in _TEXTS)
    if fit[0] > 0.5:
        return best
    added = {token.content for token in spec.added_tokens}
    return " ".join([token for token in entries if token not in added][:12]) or _TEXTS[0]


def _fit(text: str, tokens: set[str], by_word: bool) -> tuple[float, int, int]:
    """The share of the text that can be spelled, then its known words, then its variety."""
    words = text.split()
    units = words if by_word else list("".join(words))
    spelled = sum(unit in tokens for unit in units) / len(units)
    known_words = sum(word in tokens for word in words if len(word) > 2)
    return round(spelled, 1), known_words, len(set(text) & tokens)

"""What each value of `tokenizer.ggml.pre` means to llama.cpp.

A pattern is named after a model that uses it. It says what llama.cpp does, which is not always what
that model's tokenizer.json says: llama.cpp knows upper and lower case only in ASCII, `\\d` only as
0 to 9, and never finds whitespace in a range.
"""

from typing import Literal, NamedTuple

from tokwidget import spec

_CLITIC = r"'(?:[sSdDmMtT]|[lL][lL]|[vV][eE]|[rR][eE])"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_SIGNS = r" ?[^\s\p{L}\p{N}]+"
_SPACES = r"\s+(?!\S)|\s+"
_BREAKS = rf"\s*[\r\n]+|{_SPACES}"
_SIGNS_AND_BREAKS = rf"{_SIGNS}[\r\n]*|{_BREAKS}"
_HAN_AND_KANA = r"\u4e00-\u9fa5\u3040-\u30ff"
_HAN = (
    r"\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002a6df\U0002a700-\U0002ebef"
    r"\U0002f800-\U0002fa1f"
)
_CASED_LETTERS = (
    r"A-Za-z\u00b5\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u01ba\u01bc-\u01bf\u01c4-\u0293\u0295-\u02af"
    r"\u0370-\u0373\u0376\u0377\u037b-\u037d\u037f\u0386\u0388-\u038a\u038c\u038e-\u03a1"
    r"\u03a3-\u03f5\u03f7-\u0481\u048a-\u052f\u0531-\u0556\u10a0-\u10c5\u13a0-\u13f5\u13f8-\u13fd"
    r"\u1c90-\u1cba\u1cbd-\u1cbf\u1d00-\u1d2b\u1d6b-\u1d77\u1d79-\u1d9a\u1e00-\u1f15\u1f18-\u1f1d"
    r"\u1f20-\u1f45\u1f48-\u1f4d\u1f50-\u1f57\u1f59\u1f5b\u1f5d\u1f5f-\u1f7d\u1f80-\u1fb4"
    r"\u1fb6-\u1fbc\u1fbe\u1fc2-\u1fc4\u1fc6-\u1fcc\u1fd0-\u1fd3\u1fd6-\u1fdb\u1fe0-\u1fec"
    r"\u1ff2-\u1ff4\u1ff6-\u1ffc\u2102\u2107\u210a-\u2113\u2115\u2119-\u211d\u2124\u2126\u2128"
    r"\u212a-\u212d\u212f-\u2134\u2139\u213c-\u213f\u2145-\u2149\u214e\u2183\u2184\u2c00-\u2c7b"
    r"\u2c7e-\u2ce4\u2ceb-\u2cee\u2cf2\u2cf3\ua640-\ua66d\ua680-\ua69b\ua722-\ua76f\ua771-\ua787"
    r"\ua78b-\ua78e\uab70-\uabbf\ufb00-\ufb06\ufb13-\ufb17\uff21-\uff3a\uff41-\uff5a"
    r"\U00010400-\U0001044f\U000104b0-\U000104d3\U000104d8-\U000104fb\U00010c80-\U00010cb2"
    r"\U00010cc0-\U00010cf2\U000118a0-\U000118df\U0001e900-\U0001e943"
)

DIGIT = r"\p{N}"
DIGITS = r"\p{N}+"
THREE_DIGITS = r"\p{N}{1,3}"
THREE_ASCII_DIGITS = "[0-9]{3}"
# Groups of three from the right: 1|234|567.
THOUSANDS = r"\p{N}{1,3}(?=(?:\p{N}{3})*(?!\p{N}))"
# The same, with the text before a number in the pre-token of its first group.
TEXT_AND_THOUSANDS = rf"\P{{N}}*+(?:{THOUSANDS}|\z)"
ASCII_THOUSANDS = "(?=(?:[0-9]{3})+(?![0-9]))"
LINES = r"[^\n]+|\n+"
LINE_BREAK = r"[\r\n]"
HAN_AND_KANA = f"[{_HAN_AND_KANA}]+"


def _words(letters: str = r"\p{L}+", digits: str = DIGIT, rest: str = _SIGNS_AND_BREAKS) -> str:
    return f"{_CLITIC}|{_LEAD}{letters}|{digits}|{rest}"


def by_case(digits: str, *, marks: bool, clitics: bool) -> str:
    """Splits `camelCase` before the capital."""
    letter = r"\p{L}\p{M}" if marks else r"\p{L}"
    upper, lower = f"[{letter}&&[^a-z]]", f"[{letter}&&[^A-Z]]"
    end = f"(?:{_CLITIC})?" if clitics else ""
    words = f"{_LEAD}{upper}*{lower}+{end}|{_LEAD}{upper}+{lower}*{end}"
    return rf"{words}|{digits}|{_SIGNS}[\r\n/]*|{_BREAKS}"


def with_marks(digits: str = "", signs: str = rf"{_SIGNS}[\r\n/]*") -> str:
    """`by_case` for the names under which llama.cpp takes any letter for any case."""
    words = rf"{_LEAD}[\p{{L}}\p{{M}}]+(?:{_CLITIC})?"
    return "|".join(filter(None, [words, digits, signs, _BREAKS]))


def deepseek_v3(symbol: str, after_signs: str = rf"[\r\n]*|{_BREAKS}") -> str:
    return (
        rf"[!-/:-@\[-`{{-~][A-Za-z]+|[^\r\n\p{{L}}\p{{P}}{symbol}]?[\p{{L}}\p{{M}}]+"
        rf"| ?[\p{{P}}{symbol}]+{after_signs}"
    )


GPT_2 = rf"'s|'t|'re|'ve|'m|'ll|'d| ?\p{{L}}+| ?\p{{N}}+|{_SIGNS}|{_SPACES}"
LLAMA_3 = _words(digits=THREE_DIGITS)
QWEN_2 = _words()
QWEN_35 = _words(r"[\p{L}\p{M}]+", rest=rf" ?[^\s\p{{L}}\p{{M}}\p{{N}}]+[\r\n]*|{_BREAKS}")
MINICPM_5 = _words(digits=DIGITS)
K2_HORIZON = _words(r"[\p{L}\p{M}\u200c\u200d]+", THREE_DIGITS)
UFAKZEKA = rf"{_LEAD}\p{{L}}+|{DIGIT}|{_SIGNS_AND_BREAKS}"
SEED_CODER = _words(rest=f"{_SIGNS}|{_BREAKS}")
EXAONE_MOE = _words(r"\p{L}(?:\p{M}| ?\p{L})*", rest=rf"{_SIGNS}[\r\n/]?|{_BREAKS}")
JAIS_2 = _words(
    digits=THREE_DIGITS,
    rest=rf"{_SIGNS}[\r\n]*|\s*[\r\n]+|"
    + "".join(rf"\s{{{2**power}}}(?!\S)|" for power in range(9, 1, -1))
    + r"\s{1,2}(?!\S)|\s",
)
KIMI_K2 = (
    rf"[{_HAN}]+|{_LEAD}[\p{{L}}&&[^{_HAN}]]+(?:{_CLITIC})?|{THREE_DIGITS}|{_SIGNS_AND_BREAKS}"
)
RAON = (
    rf" ?{HAN_AND_KANA}| ?[\p{{L}}--{_HAN_AND_KANA}](?:\p{{M}}| ?[\p{{L}}--{_HAN_AND_KANA}])*"
    rf"|{THOUSANDS}|{_SIGNS}[\r\n/]*|{_BREAKS}"
)
SPARK = deepseek_v3(r"\p{S}", rf"|[\r\n]|{_SPACES}")
BLOOM = r" ?[^(\s|.,!?…。，、।۔،)]+"
ZONOS = rf"{THREE_DIGITS}| ?[^\s\p{{L}}\p{{N}}]{{2,}}[\r\n/]*| +(?!\S)"
SOPRANO = r"\s+|[\p{L}\p{N}_]+|[^\p{L}\p{N}_\s]+"
YOUTU_SCRIPTS = (
    r"[\uac00-\ud7a3\u3131-\u318e]+|[！…“”‘’—：；，\u3001-\u303f\ufe30-\ufe4f]+|[\u3105-\u312f]+"
    f"|{HAN_AND_KANA}"
)
AFMOE_SCRIPTS = (
    r"[\u0e40-\u0eff\u1000-\u109f\u1100-\u11ff\u1780-\u17ff\u2f00-\u2fdf\u3040-\u30ff"
    r"\u3400-\u4dbf\u4e00-\ufaff\uff65-\uff9f]+"
)
_DEEPSEEK_SCRIPTS = r"[\u0800-\u9fa5\uac00-\ud7ff--\s]+"

DEFAULT = (r"[\p{P}$+<=>^~|]+", GPT_2, DIGITS, THREE_ASCII_DIGITS)
FALCON = (r"[\p{P}$+<=>^~|`]+", GPT_2, THREE_ASCII_DIGITS)
DEEPSEEK_CODER = (LINE_BREAK, r"\s?\p{L}+", r"\s?\p{P}+", _DEEPSEEK_SCRIPTS, DIGIT)
DEEPSEEK_LLM = (
    LINE_BREAK,
    rf"\s?[{_CASED_LETTERS}]+",
    r"\s?[!-/:-~！-／：-～‘-‟、。]+",
    r"\s+\z",
    _DEEPSEEK_SCRIPTS,
    DIGITS,
)
CHAMELEON = (
    "<sentinel:[0-9]+>",
    "IMGIMG[A-I]{1,4}Z",
    r"[\t\n]| {4}| {2}",
    DIGIT,
    r"[\p{P}!-/:-@\[-`{-~]",
    GPT_2,
)
# For WordPiece: each of these is a word. As in `tokenizers`, some ideographs are left out.
BERT_SINGLES = (
    r"[\p{P}$+<=>^`|~\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002a6df"
    r"\U0002a700-\U0002b81f\U0002b920-\U0002ceaf\U0002f800-\U0002fa1f]"
)


# The build that the tests compare with.
BUILD = 9222


class Pre(NamedTuple):
    # Each splits the pre-tokens of the one before it. Unmatched text is a pre-token too.
    patterns: tuple[str, ...]
    ignore_merges: bool = False
    add_bos: bool = False
    # Whether decoding deletes the space in ` .` and ` 's`.
    clean_spaces: bool = False
    # Of the tokens: ByteLevel's alphabet, text with `▁` for a space, or text as it is.
    spelling: Literal["bytes", "marker", "plain"] = "bytes"
    normalizers: tuple[spec.Normalizer, ...] = ()
    # What the builds after `BUILD` do otherwise with it.
    later: str = ""


def _by_name(rows: dict[str, Pre]) -> dict[str, Pre]:
    return {name: pre for names, pre in rows.items() for name in names.split()}


def _replace(source: str, content: str) -> spec.Replace:
    return spec.Replace(spec.Pattern(source, "llama_cpp"), content)


_LLAMA_3 = Pre((LLAMA_3,), ignore_merges=True, add_bos=True, clean_spaces=True)
_BUT_TILDE = r"[\p{S}--~]"
_MARKS = "keep combining marks in their words"
_TILDE = "count `~` as a symbol"

TESTED = _by_name(
    {
        "default": Pre(DEFAULT, clean_spaces=True),
        "gpt-2 phi-2 mpt olmo jais gigachat a.x-4.0 mellum modern-bert exaone4 roberta-bpe jina-es "
        "jina-de jina-v1-en jina-v2-es jina-v2-de jina-v2-code": Pre((GPT_2,), clean_spaces=True),
        "trillion granite-docling": Pre((GPT_2,)),
        "starcoder refact codeshell exaone minerva-7b": Pre((DIGIT, GPT_2), clean_spaces=True),
        "command-r smollm": Pre((DIGIT, GPT_2)),
        "falcon": Pre(FALCON, clean_spaces=True),
        "chameleon": Pre(CHAMELEON, add_bos=True),
        "llama-bpe llama3 llama-v3 falcon3 falcon-h1 midm-2.0 lfm2 jina-v5-nano": _LLAMA_3,
        "pixtral": _LLAMA_3._replace(later="cut it as they cut `tekken`"),
        "dbrx smaug-bpe chatglm-bpe": Pre((LLAMA_3,), clean_spaces=True),
        "glm4": Pre((LLAMA_3,), clean_spaces=True, later="look a whole word up before merging"),
        "jais-2": Pre((JAIS_2,), clean_spaces=True),
        "qwen2 deepseek-r1-qwen kormo f2llmv2 hunyuan solar-open grok-2 bailingmoe bailingmoe2 "
        "llada-moe": Pre((QWEN_2,)),
        "stablelm2 megrez": Pre((QWEN_2,), clean_spaces=True),
        "qwen35": Pre((QWEN_35,)),
        "seed-coder": Pre((SEED_CODER,)),
        "exaone-moe": Pre((EXAONE_MOE,), clean_spaces=True),
        "kimi-k2": Pre((KIMI_K2,)),
        "deepseek-llm": Pre(DEEPSEEK_LLM),
        "deepseek-coder": Pre(DEEPSEEK_CODER),
        "deepseek-v3 hunyuan-dense joyai-llm": Pre(
            (THREE_DIGITS, HAN_AND_KANA, deepseek_v3(_BUT_TILDE)), later=_TILDE
        ),
        "afmoe": Pre((TEXT_AND_THOUSANDS, AFMOE_SCRIPTS, deepseek_v3(_BUT_TILDE)), later=_TILDE),
        "bloom gpt3-finnish": Pre((BLOOM,), clean_spaces=True),
        "poro-chat": Pre((BLOOM,)),
        "viking": Pre((BLOOM, DIGIT)),
        "tekken": Pre(
            (by_case(DIGIT, marks=False, clitics=False),),
            ignore_merges=True,
            add_bos=True,
            later=_MARKS,
        ),
        "gpt-4o llama4 kanana2 minimax-m2": Pre(
            (by_case(THREE_DIGITS, marks=False, clitics=True),), later=_MARKS
        ),
        "youtu": Pre((YOUTU_SCRIPTS, with_marks(DIGIT)), ignore_merges=True),
        "tiny_aya": Pre((TEXT_AND_THOUSANDS, with_marks(THREE_DIGITS))),
        "superbpe": Pre((DIGITS, ASCII_THOUSANDS)),
        "gemma4": Pre((LINES,), clean_spaces=True, spelling="marker"),
        "sarvam-moe": Pre((LINES,), spelling="marker"),
    }
)

_O200K = by_case(THREE_DIGITS, marks=True, clitics=True)

# From the source of later builds.
UNTESTED = _by_name(
    {
        "mellum2": Pre((DIGIT, GPT_2), clean_spaces=True),
        "glm5": Pre((LLAMA_3,), ignore_merges=True),
        "k2-horizon": Pre((K2_HORIZON,)),
        "minicpm5": Pre((THREE_DIGITS, MINICPM_5), ignore_merges=True),
        "domyn-edge": Pre((QWEN_2,)),
        "laguna": Pre((LINES, QWEN_2)),
        "ufakzeka": Pre((UFAKZEKA,)),
        "raon": Pre((RAON,), normalizers=(spec.NormalForm("NFC"),)),
        "hy_v4": Pre((THREE_DIGITS, HAN_AND_KANA, deepseek_v3(r"\p{S}"))),
        "spark2_5": Pre((THREE_DIGITS, HAN_AND_KANA, SPARK, DIGIT)),
        "flint": Pre((THREE_DIGITS, HAN_AND_KANA, with_marks(signs=r" ?[\p{P}\p{S}]+[\r\n]*"))),
        "talkie": Pre((_O200K,)),
        "inkling2 granite-embed-multi-97m": Pre((_O200K,), ignore_merges=True),
        "cohere2moe": TESTED["tiny_aya"],
        "tekken-num3": Pre(
            (by_case(THOUSANDS, marks=True, clitics=False),), ignore_merges=True, add_bos=True
        ),
        "nemotron-3.5-embed": Pre(
            (by_case(DIGIT, marks=True, clitics=False),),
            ignore_merges=True,
            add_bos=True,
            clean_spaces=True,
            normalizers=(_replace(r"(?<=[\[<])\u200c", ""),),
        ),
        "zonos3": Pre((ZONOS,)),
        "granite-embed-multi-311m mmbert domyn-small": Pre(
            (LINES,), clean_spaces=True, spelling="marker"
        ),
        "soprano": Pre(
            (DIGIT, SOPRANO),
            clean_spaces=True,
            spelling="plain",
            normalizers=(_replace(r"\s+", " "), spec.Lowercase()),
        ),
        "whitespace": Pre((r"\S+",), clean_spaces=True, spelling="plain"),
    }
)

# These have a BOS token whatever `add_bos_token` says, or none unless the header names one.
ALWAYS_BOS = ("gemma4", "granite-embed-multi-311m")
NO_DEFAULT_BOS = ("chatglm-bpe", "glm4", "glm5", "inkling2")
# These look up a run of line breaks before merging.
WHOLE_LINE_BREAKS = (*ALWAYS_BOS, "mmbert")
# Under these, `<mask>` takes the spaces before it.
STRIPPING_MASK = ("jina-v2-de", "jina-v2-es", "jina-v2-code", "mmbert")

"""Models for tests: tiny random ones from a config, and real ones from the Hub."""

import functools

import pytest

import tokwidget as tw
from resources import hub

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

TEXT = "the ferry leaves the north pier at nine and crosses the sound in about forty minutes"
OTHER = "a quick zebra jumps over wild geese, quietly: jumps, jumps; zebra, zebra"
ROLES = {"bos": "<s>", "pad": "<pad>", "eos": "</s>", "unk": "<unk>", "mask": "<mask>"}
_SIZES = {
    **dict.fromkeys(["hidden_size", "d_model", "embedding_size", "n_embd", "dim"], 32),
    **dict.fromkeys(["intermediate_size", "d_ff", "ffn_dim", "hidden_dim"], 48),
    **dict.fromkeys(["encoder_ffn_dim", "decoder_ffn_dim", "moe_intermediate_size"], 48),
    **dict.fromkeys(["num_hidden_layers", "encoder_layers", "decoder_layers"], 1),
    **dict.fromkeys(["num_attention_heads", "num_key_value_heads"], 2),
    **dict.fromkeys(["encoder_attention_heads", "decoder_attention_heads"], 2),
    **dict.fromkeys(["head_dim", "d_kv"], 16),
    "max_position_embeddings": 64,
    "rotary_dim": 8,
}


@functools.cache
def tiny_tokenizer():
    return tw.train([TEXT, OTHER] * 3, 330, special_tokens=ROLES)


def tiny(kind, auto="CausalLM", tok=None, **settings):
    """A random model of the `model_type` `kind` for `tok`. No bias is zero, so each one counts."""
    tok = tok or tiny_tokenizer()
    defaults = transformers.AutoConfig.for_model(kind)
    known = vars(defaults).keys() | defaults.attribute_map.keys()
    ids = {f"{role}_token_id": tok.token_to_id(ROLES[role]) for role in ("bos", "pad", "eos")}
    if defaults.is_encoder_decoder:
        ids["decoder_start_token_id"] = ids["eos_token_id"]
    sizes = {name: size for name, size in _SIZES.items() if name in known}
    config = type(defaults)(**{**sizes, **ids, "vocab_size": len(tok), **settings})
    torch.manual_seed(0)
    model = auto_class(auto).from_config(config).eval()
    for name, tensor in model.state_dict().items():
        if name.endswith("bias") and tensor.is_floating_point():
            tensor.normal_(std=0.1)
    return model


def auto_class(auto):
    return getattr(transformers, f"AutoModelFor{auto}" if auto else "AutoModel")


def real(name, auto="CausalLM", **options):
    hub(name)
    try:
        return auto_class(auto).from_pretrained(name, **{"dtype": torch.float32, **options})
    except OSError:
        pytest.skip(f"needs the weights of {name} from the Hugging Face Hub")

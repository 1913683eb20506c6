"""Which tokenizer class a folder asks for."""

from tokwidget.formats.settings import Settings

# Class -> the classes that behave as it does.
_ALIASES = {
    "Bert": "BertTokenizerLegacy ConvBert DistilBert DPRContextEncoder DPRQuestionEncoder "
    "DPRReader Electra LayoutLM Lxmert MobileBert Realm RetriBert SqueezeBert",
    "GPT2": "CodeGen",
    "Roberta": "Bart LED Longformer Mvp",
    "T5": "MT5",
    "Wav2Vec2CTC": "Wav2Vec2",
}

# Class -> the values of `model_type` in config.json that mean it.
_MODEL_TYPES = {
    "Albert": "albert yoso",
    "Bert": "align bark bert blip bros chinese_clip convbert distilbert dpr electra ernie flava "
    "git grounding-dino layoutlm lxmert megatron-bert mobilebert nezha nomic_bert qdqbert realm "
    "retribert squeezebert tvp vilt visual_bert",
    "Camembert": "camembert",
    "CLIP": "aimv2 clip clipseg groupvit omdet-turbo oneformer owlv2 owlvit sam3 xclip",
    "Deberta": "deberta",
    "DebertaV2": "deberta-v2",
    "Esm": "esm",
    "Gemma": "gemma gemma2 gemma3 gemma3_text gemma3n recurrent_gemma t5gemma",
    "GPT2": "blip-2 codegen dbrx gpt2 gpt_bigcode gpt_neo gptj instructblip opt phi starcoder2",
    "GPTNeoX": "falcon_mamba gpt_neox mamba mamba2 mpt olmo olmoe rwkv",
    "Llama": "idefics idefics2",
    "MPNet": "mpnet",
    "Qwen2": "internvl qwen2 qwen2_5_omni qwen2_5_vl qwen2_audio qwen2_moe qwen2_vl qwen3 "
    "qwen3_moe qwen3_next qwen3_vl qwen3_vl_moe",
    "Roberta": "bart bridgetower clap data2vec-text ibert led lilt longformer mega mra mvp roberta "
    "roberta-prelayernorm",
    "T5": "longt5 mt5 musicgen switch_transformers t5",
    "Vits": "vits",
    "Wav2Vec2CTC": "data2vec-audio hubert sew sew-d unispeech unispeech-sat wav2vec2 wav2vec2-bert "
    "wav2vec2-conformer wavlm",
    "Whisper": "whisper",
    "XLMRoberta": "trocr xlm-roberta xlm-roberta-xl xmod",
    "XLNet": "xlnet",
}


def stated_class(settings: Settings) -> str | None:
    """The class that the files name, or that their model type implies."""
    name, table = settings.class_name, _ALIASES
    if name is None:
        name, table = settings.model_type, _MODEL_TYPES
    return next((key for key in table if name in table[key].split()), settings.class_name)

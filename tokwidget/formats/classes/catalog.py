"""transformers 5.27's tokenizer classes, without "Tokenizer", and which one a folder gets."""

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any

from tokwidget.formats.settings import BACKEND, Settings

# For notes, so that they name the release that these tables describe.
RELEASE = "transformers 5.27"

# The classes whose stages tokwidget builds.
FOLLOWED = {
    "Albert": "albert yoso",
    "Bert": "align bark bert blip bros chinese_clip convbert distilbert dpr electra ernie flava "
    "git grounding-dino layoutlm lxmert megatron-bert mm-grounding-dino mobilebert nezha "
    "nomic_bert qdqbert realm retribert squeezebert tvp vilt visual_bert",
    "ByT5": "byt5",
    "Camembert": "camembert",
    "CLIP": "aimv2 clip clipseg groupvit omdet-turbo oneformer owlv2 owlvit sam3 sam3_video xclip",
    "Cohere": "aya_vision cohere cohere2",
    "Deberta": "deberta",
    "DebertaV2": "deberta-v2",
    "Esm": "esm",
    "Gemma": "diffusion_gemma gemma gemma2 gemma3 gemma3_text gemma3n gemma3n_text "
    "recurrent_gemma shieldgemma2 t5gemma zaya",
    "GPT2": "blip-2 codegen dbrx emu3 gpt2 gpt_neo gptj hyperclovax_vision_v2 instructblip "
    "instructblipvideo jais2 opt phi starcoder2",
    "GPTNeoX": "falcon_mamba gpt_neox mamba mamba2 mpt olmo olmoe rwkv xlstm",
    "Llama": "idefics idefics2",
    "M2M100": "m2m_100",
    "Marian": "marian",
    "MBart": "mbart",
    "MBart50": "mbart50",
    "MPNet": "mpnet",
    "Nllb": "nllb nllb-moe",
    "Qwen2": "audioflamingo3 colqwen2 cosmos3_omni dots3_note fun_asr_nano hunyuan_vl internvl "
    "lighton_ocr llava_onevision1_5 moss_transcribe_diarize ovis2 qianfan_ocr qwen2 qwen2_5_omni "
    "qwen2_5_vl qwen2_audio qwen2_moe qwen2_vl qwen3 qwen3_asr qwen3_moe qwen3_next "
    "qwen3_omni_moe qwen3_vl qwen3_vl_moe vibevoice",
    "Qwen3_5": "qwen3_5 qwen3_5_moe qwen3_5_moe_text qwen3_5_text qwen4 qwen4_exp qwen4_moe "
    "qwen4_moe_text qwen4_text",
    "Roberta": "bart bridgetower clap data2vec-text florence2 ibert led lilt longformer mega mra "
    "mvp roberta roberta-prelayernorm",
    "T5": "mt5 musicgen musicgen_melody switch_transformers t5",
    "Vits": "vits",
    "Wav2Vec2CTC": "data2vec-audio hubert unispeech unispeech-sat wav2vec2 wav2vec2-bert "
    "wav2vec2-conformer",
    "Whisper": "whisper",
    "XLMRoberta": "gte jina_embeddings_v3 metaclip_2 trocr xlm-roberta xmod",
    "XLNet": "xlnet",
}

# Class -> the classes that behave as it does.
ALIASES = {
    "Bert": "BertTokenizerLegacy ConvBert DistilBert DPRContextEncoder DPRQuestionEncoder "
    "DPRReader Electra LayoutLM Lxmert MobileBert Realm RetriBert SqueezeBert",
    "GPT2": "CodeGen",
    "Roberta": "Bart LED Longformer Mvp",
    "T5": "MT5",
    "Wav2Vec2CTC": "Wav2Vec2",
}

# Model types that AutoTokenizer gives no class any more, with the one their older files need.
FORMER = {
    "GPT2": "gpt_bigcode",
    "T5": "longt5",
    "Wav2Vec2CTC": "sew sew-d wavlm",
    "XLMRoberta": "xlm-roberta-xl",
}

# The other classes. Most are named after their model type.
_NAMESAKES = (
    "Barthez Bartpho Bertweet BioGpt Blenderbot Canine Clvp Cpm CpmAnt CTRL Dia Ergo Flaubert "
    "FNet FSMT Funnel Herbert LayoutLMv2 LayoutLMv3 LayoutXLM Luke MarkupLM MLuke MyT5 Pegasus "
    "Perceiver Phobert PLBart ProphetNet Rag Reformer RemBert RoFormer Siglip Siglip2 SpeechT5 "
    "Splinter Tapas Tipsv2 Udop VideoPrism XGLM XLM"
)
UNFOLLOWED = {name: name.lower() for name in _NAMESAKES.split()} | {
    "Pop2Piano": "",
    "BertGeneration": "bert-generation",
    "BertJapanese": "bert-japanese",
    "BigBird": "big_bird",
    "BlenderbotSmall": "blenderbot-small",
    "CodeLlama": "code_llama",
    "Esmc": "esmc esmfold2",
    "FastSpeech2Conformer": "fastspeech2_conformer",
    "GPTNeoXJapanese": "gpt_neox_japanese",
    "GPTSw3": "gpt-sw3",
    "Lasr": "lasr_ctc lasr_encoder",
    "Mgpstr": "mgp-str",
    "Nougat": "nougat pp_formulanet",
    "OpenAIGPT": "openai-gpt",
    "Parakeet": "granite_speech5_ctc nemotron3_5_asr nemotron_asr_streaming omniasr_ctc "
    "parakeet_ctc parakeet_rnnt parakeet_tdt",
    "RoCBert": "roc_bert",
    "SeamlessM4T": "seamless_m4t seamless_m4t_v2",
    "Speech2Text": "speech_to_text",
    "Wav2Vec2PhonemeCTC": "wav2vec2_phoneme",
}

# Those of them that do more than give a text's ids, and what that is.
_DOING_MORE = {
    "words with their boxes or paths": "LayoutLMv2 LayoutLMv3 LayoutXLM MarkupLM Udop",
    "entities": "Luke MLuke",
    "tables": "Tapas",
    "`src_lang` and `tgt_lang`": "PLBart SeamlessM4T Speech2Text",
    "infilling": "CodeLlama",
    "CTC decoding": "Lasr Parakeet Wav2Vec2PhonemeCTC",
    "the repair of generated Markdown": "Nougat",
    "the splitting of Chinese words": "RoFormer",
    "the ids of shapes and sounds": "RoCBert",
}
# Class -> what a PreTrainedTokenizerFast would lack.
BEYOND_IDS = {
    **{kind: more for more, kinds in _DOING_MORE.items() for kind in kinds.split()},
    **dict.fromkeys(["MBart", "MBart50", "Nllb"], "`src_lang` and `tgt_lang`"),
    "Wav2Vec2CTC": "`group_tokens=False` and the word offsets of CTC decoding",
    "Vits": "the phonemizer and romanizer",
    "Whisper": "`language`, `task` and timestamps",
}

# For these model types AutoTokenizer takes the files as they are, whatever class they name.
CLASSLESS_TYPES = (
    "EvollaModel arctic aria beam bigbird_pegasus canary chatlm cohere_asr ernie4_5 ernie4_5_moe "
    "flex_olmo fuyu glm glm4 glm4_moe glm4_moe_lite glm4v glm4v_moe glm_image glmasr got_ocr2 "
    "gpt_bigcode gradium_phonon_tts granite granitemoe granitemoehybrid granitemoeshared "
    "h2ovl_chat hyperclovax hyperclovax_vlm internlm2 internlm3 iquestcoder jamba kimi_k25 "
    "kimi_linear kosmos-2 llava llava_next mimo_v2_flash minicpm3 minicpm_ocr minicpmv "
    "minicpmv4_6 minicpmv4_7 minimax_m2 modernbert modernbert-decoder molmo molmo2 nemo_speechlm "
    "nemotron nvfp4 nystromformer olmo2 olmo3 olmo_hybrid omniasr opencua openvla paddleocr_vl "
    "pegasus_x persimmon phi3 phi3_v phimoe pix2struct pocket_tts smolvlm stablelm step3_vl umt5 "
    "vipllava xlm-roberta-xl"
)
# The same, unless there is a tekken.json.
MISTRAL_TYPES = (
    "ministral ministral3 mistral mistral3 mistral_large4 mixtral pixtral voxtral voxtral_realtime"
)
# The same, by the name on the Hub.
CLASSLESS_REPOSITORIES = (
    "deepseek-ai/deepseek-r1-distill-llama-*",
    "deepseek-ai/deepseek-coder-*",
    "allenai/dolma2-tokenizer",
    "google/umt5-small",
    "naver-clova-ix/donut-*",
    "salesforce/blip2-opt-*",
    "salesforce/blip2-flan-t5-*",
    "salesforce/instructblip-flan-t5-*",
    "stepfun-ai/step-3.7-*",
)
# These model types get their own class, whichever the files name.
OVERRULING_TYPES = (
    "hyperclovax_vision_v2 qwen2 qwen3_5 qwen3_5_moe qwen3_5_moe_text qwen4_exp siglip2"
)


# The language codes of the translation classes, in the order of their ids.
_MBART50 = (
    "ar_AR cs_CZ de_DE en_XX es_XX et_EE fi_FI fr_XX gu_IN hi_IN it_IT ja_XX kk_KZ ko_KR lt_LT "
    "lv_LV my_MM ne_NP nl_XX ro_RO ru_RU si_LK tr_TR vi_VN zh_CN af_ZA az_AZ bn_IN fa_IR he_IL "
    "hr_HR id_ID ka_GE km_KH mk_MK ml_IN mn_MN mr_IN pl_PL ps_AF pt_XX sv_SE sw_KE ta_IN te_IN "
    "th_TH tl_XX uk_UA ur_PK xh_ZA gl_ES sl_SI"
)
_NLLB = (
    "ace_Arab ace_Latn acm_Arab acq_Arab aeb_Arab afr_Latn ajp_Arab aka_Latn amh_Ethi apc_Arab "
    "arb_Arab ars_Arab ary_Arab arz_Arab asm_Beng ast_Latn awa_Deva ayr_Latn azb_Arab azj_Latn "
    "bak_Cyrl bam_Latn ban_Latn bel_Cyrl bem_Latn ben_Beng bho_Deva bjn_Arab bjn_Latn bod_Tibt "
    "bos_Latn bug_Latn bul_Cyrl cat_Latn ceb_Latn ces_Latn cjk_Latn ckb_Arab crh_Latn cym_Latn "
    "dan_Latn deu_Latn dik_Latn dyu_Latn dzo_Tibt ell_Grek eng_Latn epo_Latn est_Latn eus_Latn "
    "ewe_Latn fao_Latn pes_Arab fij_Latn fin_Latn fon_Latn fra_Latn fur_Latn fuv_Latn gla_Latn "
    "gle_Latn glg_Latn grn_Latn guj_Gujr hat_Latn hau_Latn heb_Hebr hin_Deva hne_Deva hrv_Latn "
    "hun_Latn hye_Armn ibo_Latn ilo_Latn ind_Latn isl_Latn ita_Latn jav_Latn jpn_Jpan kab_Latn "
    "kac_Latn kam_Latn kan_Knda kas_Arab kas_Deva kat_Geor knc_Arab knc_Latn kaz_Cyrl kbp_Latn "
    "kea_Latn khm_Khmr kik_Latn kin_Latn kir_Cyrl kmb_Latn kon_Latn kor_Hang kmr_Latn lao_Laoo "
    "lvs_Latn lij_Latn lim_Latn lin_Latn lit_Latn lmo_Latn ltg_Latn ltz_Latn lua_Latn lug_Latn "
    "luo_Latn lus_Latn mag_Deva mai_Deva mal_Mlym mar_Deva min_Latn mkd_Cyrl plt_Latn mlt_Latn "
    "mni_Beng khk_Cyrl mos_Latn mri_Latn zsm_Latn mya_Mymr nld_Latn nno_Latn nob_Latn npi_Deva "
    "nso_Latn nus_Latn nya_Latn oci_Latn gaz_Latn ory_Orya pag_Latn pan_Guru pap_Latn pol_Latn "
    "por_Latn prs_Arab pbt_Arab quy_Latn ron_Latn run_Latn rus_Cyrl sag_Latn san_Deva sat_Beng "
    "scn_Latn shn_Mymr sin_Sinh slk_Latn slv_Latn smo_Latn sna_Latn snd_Arab som_Latn sot_Latn "
    "spa_Latn als_Latn srd_Latn srp_Cyrl ssw_Latn sun_Latn swe_Latn swh_Latn szl_Latn tam_Taml "
    "tat_Cyrl tel_Telu tgk_Cyrl tgl_Latn tha_Thai tir_Ethi taq_Latn taq_Tfng tpi_Latn tsn_Latn "
    "tso_Latn tuk_Latn tum_Latn tur_Latn twi_Latn tzm_Tfng uig_Arab ukr_Cyrl umb_Latn urd_Arab "
    "uzn_Latn vec_Latn vie_Latn war_Latn wol_Latn xho_Latn ydd_Hebr yor_Latn yue_Hant zho_Hans "
    "zho_Hant zul_Latn"
)
_M2M100 = (
    "af am ar ast az ba be bg bn br bs ca ceb cs cy da de el en es et fa ff fi fr fy ga gd gl gu "
    "ha he hi hr ht hu hy id ig ilo is it ja jv ka kk km kn ko lb lg ln lo lt lv mg mk ml mn mr "
    "ms my ne nl no ns oc or pa pl ps pt ro ru sd si sk sl so sq sr ss su sv sw ta th tl tn tr "
    "uk ur uz vi wo xh yi yo zh zu"
)
_WMT21 = "en ha is ja cs ru zh de"

CODES = {"MBart": _MBART50.split()[:25], "MBart50": _MBART50.split(), "Nllb": _NLLB.split()}
# By the option `language_codes`.
M2M100_CODES = {"m2m100": _M2M100.split(), "wmt21": _WMT21.split()}


# Not classes of the catalog: the repository's own code, and the wrapper of `mistral-common`.
REMOTE, MISTRAL_COMMON = "Remote", "MistralCommon"
# Aliases that transformers 5 no longer knows.
_REMOVED = ("MT5", "Realm", "RetriBert", "Wav2Vec2")


def stated_class(settings: Settings) -> str | None:
    """The class that the files name, or that their model type implies."""
    if settings.class_name in (None, BACKEND):
        model_type = settings.model_type
        return _look_up(model_type, FOLLOWED) or _look_up(model_type, FORMER)
    return _look_up(settings.class_name, ALIASES) or settings.class_name


def with_class_name(settings: Settings) -> dict[str, Any]:
    """The options, and their class even if only config.json or the vocabulary tells it."""
    options = dict(settings.options.values)
    # DistilBERT's class is BERT's, but for its model inputs.
    implied = "DistilBert" if settings.model_type == "distilbert" else stated_class(settings)
    if "tokenizer_class" not in settings.options and (kind := settings.class_name or implied):
        options["tokenizer_class"] = kind if kind == BACKEND else f"{kind}Tokenizer"
    return options


def auto_class(settings: Settings, repository: str = "", *, has_tekken: bool) -> str:
    """AutoTokenizer's choice. `BACKEND` takes the files as they are."""
    model_type, code = settings.model_type, settings.options.get("auto_map", {})
    implied = _look_up(model_type, FOLLOWED) or _look_up(model_type, UNFOLLOWED)
    if code and (not isinstance(code, Mapping) or "AutoTokenizer" in code):
        return REMOTE
    if any(fnmatchcase(repository.lower(), name) for name in CLASSLESS_REPOSITORIES):
        return BACKEND
    if model_type in MISTRAL_TYPES.split():
        return MISTRAL_COMMON if has_tekken else BACKEND
    if model_type in CLASSLESS_TYPES.split():
        return BACKEND
    if settings.class_name is None or model_type in OVERRULING_TYPES.split():
        return implied or BACKEND
    named = _look_up(settings.class_name, ALIASES) or settings.class_name
    is_known = named in FOLLOWED or named in UNFOLLOWED
    return named if is_known and settings.class_name not in _REMOVED else BACKEND


def _look_up(word: str | None, table: Mapping[str, str]) -> str | None:
    return next((kind for kind, words in table.items() if word in words.split()), None)

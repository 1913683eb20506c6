"""The one description of a tokenizer, in tokenizer.json's words.

Every format is read into a `Spec`, and the pipeline is built from nothing else. `validation`
guards the way from any `Spec` to the kernels.
"""

from tokwidget.spec.decoders import *  # noqa: F403
from tokwidget.spec.models import *  # noqa: F403
from tokwidget.spec.normalizers import *  # noqa: F403
from tokwidget.spec.pre_tokenizers import *  # noqa: F403
from tokwidget.spec.processors import *  # noqa: F403
from tokwidget.spec.tokenizer import *  # noqa: F403

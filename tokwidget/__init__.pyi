# The public names. Editors read this file, and so does `__init__.py`.
from tokwidget.analysis.audit import audit as audit
from tokwidget.analysis.chats.encode import encode_chats as encode_chats
from tokwidget.analysis.diff import diff as diff
from tokwidget.analysis.disagreements import Disagreements as Disagreements
from tokwidget.analysis.disagreements import disagreements as disagreements
from tokwidget.analysis.explain import Explanation as Explanation
from tokwidget.analysis.explain import explain as explain
from tokwidget.analysis.split import split as split
from tokwidget.analysis.stats import Stats as Stats
from tokwidget.analysis.stats import stats as stats
from tokwidget.analysis.training_files import encode_corpus as encode_corpus
from tokwidget.analysis.word_scores import score_words as score_words
from tokwidget.chat import Chat as Chat
from tokwidget.editing.edit import edit as edit
from tokwidget.editing.learning.extend import extend as extend
from tokwidget.editing.learning.train import train as train
from tokwidget.editing.pruning.prune import prune as prune
from tokwidget.editing.pruning.size_curve import size_curve as size_curve
from tokwidget.errors import TokwidgetError as TokwidgetError
from tokwidget.models.adapt import adapt_model as adapt_model
from tokwidget.models.surprisal import surprisal as surprisal
from tokwidget.samples import SAMPLES as SAMPLES
from tokwidget.tokenizer import Tokenizer as Tokenizer
from tokwidget.tokenizer.encoding import Encoding as Encoding
from tokwidget.tokenizer.id_map import id_map as id_map
from tokwidget.tokenizer.loading import load as load
from tokwidget.widgets.compare.view import CompareView as CompareView
from tokwidget.widgets.corpus.view import CorpusView as CorpusView
from tokwidget.widgets.edit.view import EditView as EditView
from tokwidget.widgets.explorer import Explorer as Explorer
from tokwidget.widgets.size import SizeView as SizeView
from tokwidget.widgets.text.token_view import TokenView as TokenView
from tokwidget.widgets.vocab.view import VocabTable as VocabTable

__version__: str
from tokwidget.analysis.encode_words import encode_words as encode_words

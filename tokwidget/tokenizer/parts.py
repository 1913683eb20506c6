"""What a `Tokenizer` is made of. The rest of the package gets it from `internals(tok)`."""

import copy
import dataclasses

from tokwidget.errors import TokwidgetError
from tokwidget.pipeline.engine import Pipeline
from tokwidget.pipeline.output.decoders import build_decoder
from tokwidget.pipeline.output.results import Cut
from tokwidget.spec import Spec
from tokwidget.tokenizer.encoding import Encoding
from tokwidget.vocabulary import Vocabulary


class Internals:
    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        try:
            self.pipeline = Pipeline(spec)
            self.decoder = build_decoder(spec)
        except TokwidgetError as error:
            raise TokwidgetError(f"{spec.name}: {error}") from None
        self.vocabulary = Vocabulary(spec, self.pipeline)

    def named(self, name: str) -> "Internals":
        """Shares all that was built."""
        twin = copy.copy(self)
        twin.spec = dataclasses.replace(self.spec, name=name)
        return twin

    def finish(self, cut: Cut, add_special_tokens: bool = True) -> Encoding:
        columns = self.pipeline.post_processor.finish([cut], add_special_tokens)
        return Encoding(columns, self.vocabulary)

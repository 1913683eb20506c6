"""From a `Spec` to stages, and from text through them to tokens."""

"""Questions about tokenizers, answered as DataFrames."""

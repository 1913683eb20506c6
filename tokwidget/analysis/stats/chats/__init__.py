"""Statistics of conversations: each tokenizer renders its own text, which is then measured."""

"""tokenizer.json: `reading` and `writing` take the whole file, and the other modules a part."""

"""What transformers' tokenizer classes build from a folder that has no tokenizer.json."""

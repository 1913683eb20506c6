"""The notebook workbench for tokenizers."""

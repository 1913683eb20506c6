"""The model's side: PyTorch models of `transformers` that the user has loaded.

torch is no dependency. It is imported inside functions, once a model has been given.
"""

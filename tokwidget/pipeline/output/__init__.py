"""What follows the model: tokens as lists, post-processing and decoding."""

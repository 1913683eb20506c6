"""Text on its way in: documents as a batch, and a batch between the stages."""

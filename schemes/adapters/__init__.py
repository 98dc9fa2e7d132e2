"""Runs any scheme inside transformers or vLLM. Only these modules of `schemes` load a model library."""

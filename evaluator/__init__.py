"""How good is a scheme? `pipeline.Evaluator` measures it. Torch loads only when a model has to run."""

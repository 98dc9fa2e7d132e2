"""Run a model: generate replies through a scheme, and score texts."""

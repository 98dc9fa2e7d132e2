"""The parts of a composed scheme, one a file. A new file in a stage's folder is found without being listed anywhere."""

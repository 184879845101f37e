"""The analyses that a study can ask for, each a function `analyse_NAME(subject)`."""

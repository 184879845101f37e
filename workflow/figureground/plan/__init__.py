"""From a config to validated jobs and their fingerprints. Imports no torch."""

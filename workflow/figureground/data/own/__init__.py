"""Users' own files, as people really save them. Imports no torch."""

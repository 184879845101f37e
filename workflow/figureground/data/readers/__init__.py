"""One module a file format, each with `read(paths, **options) -> Store`."""

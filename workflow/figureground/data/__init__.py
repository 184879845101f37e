"""The image store, and the readers of benchmarks and of users' files."""

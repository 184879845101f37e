"""What only maintainers run. It is no part of the package."""

"""One module a method: a `Settings` class and a subclass of `Method`, side by side.

The plan reads `Settings` without running the rest of the module, so that class may use only
names imported from modules that need no torch. See docs/architecture.md.
"""

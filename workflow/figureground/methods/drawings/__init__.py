"""Methods that learn from one drawing or picture a class."""

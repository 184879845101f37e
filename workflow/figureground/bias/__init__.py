"""Plants a context in real images, tied to the class as tightly as a setting asks."""

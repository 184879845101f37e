"""Plants a context in real images, or swaps it between them."""

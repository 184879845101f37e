"""Makes biased sets: plants a context in real images, or deals them out by the one they have."""

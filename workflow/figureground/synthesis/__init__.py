"""Makes training images: synthetic ones from templates, and real ones with other contexts."""

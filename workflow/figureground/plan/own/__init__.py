"""Plans the studies of users' own images: learn, audit and debias."""

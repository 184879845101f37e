"""Plans the studies of users' own images."""

"""The one training loop, with its checkpoints, devices and checkpoint selection."""

"""The webhook's server. `run` starts `http`, which hands each review's bytes to `admission`."""

"""Training the liquid itself by gradient. Only `descent` and `twin` import JAX."""

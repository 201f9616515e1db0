"""The HTTP service. Only `options` may be imported without the `serve` extra."""

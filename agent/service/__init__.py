"""The HTTP service. Importing this package loads no web framework, so that settings stay cheap."""

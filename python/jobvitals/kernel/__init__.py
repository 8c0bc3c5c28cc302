"""The Jupyter kernel `jobvitals`, which wraps a kernel of any language and measures its cells."""

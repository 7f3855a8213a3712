"""Sterling: labels for a whole pool of posts from a small budget of answers."""

from sterling.client import Client
from sterling.core.errors import SterlingError

__all__ = ["Client", "SterlingError"]

"""The Python client. The `sterling` command is built on it."""

from sterling.client.integrations import IntegrationsClient
from sterling.client.teams import TeamsClient


class Client(TeamsClient, IntegrationsClient):
    """A connection to a running Sterling."""

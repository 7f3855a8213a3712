"""The Python client. The `sterling` command is built on it."""

from sterling.client.results import ResultsClient
from sterling.client.teams import TeamsClient


class Client(TeamsClient, ResultsClient):
    """A connection to a running Sterling."""

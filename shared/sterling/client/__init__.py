"""The Python client. The `sterling` command is built on it."""

from sterling.client.campaigns import CampaignsClient
from sterling.client.results import ResultsClient


class Client(CampaignsClient, ResultsClient):
    """A connection to a running Sterling."""

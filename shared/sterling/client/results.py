from sterling.client.base import BaseClient


class ResultsClient(BaseClient):
    pass

from sterling.client.base import BaseClient


class PoolsClient(BaseClient):
    pass

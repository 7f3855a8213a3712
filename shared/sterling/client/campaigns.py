from sterling.client.base import BaseClient


class CampaignsClient(BaseClient):
    pass

"""Celery carries job ids from the coordinator to idle workers. The database decides who runs what."""

from celery import Celery

TASK = "sterling.job"


def celery_app(url: str) -> Celery:
    app = Celery("sterling", broker=url)
    app.conf.update(
        task_ignore_result=True,
        task_publish_retry=False,  # the coordinator's tick sends it again
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        # Emulated acknowledgements are writes to Redis, and a worker takes no message after one that has failed.
        broker_transport_options={"socket_connect_timeout": 2, "max_retries": 0, "ack_emulation": False},
        worker_cancel_long_running_tasks_on_connection_loss=True,  # spares ours, which are acknowledged at once
        worker_prefetch_multiplier=1,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
        worker_enable_remote_control=False,
    )
    return app

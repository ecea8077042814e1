"""Running the same function over many tasks, on this machine's threads or on a Ray cluster."""

import importlib.util

from trainers.workers.threads import Workers
from uttt_env.errors import InputError, choose


def open_workers(
    backend: str, count: int | None = None, address: str | None = None, gpus: float = 0
) -> Workers:
    """Workers on this machine's `threads`, or on a `ray` cluster: a new local one by default.

    `gpus` is the share of a GPU that a Ray worker would like. It gets none if the cluster has none,
    and less if `count` workers would not fit otherwise.
    """
    if choose("backend", backend, ("threads", "ray")) == "threads":
        if address is not None:
            raise InputError("an address goes only with the backend 'ray'")
        return Workers(count)
    if importlib.util.find_spec("ray") is None:
        raise InputError("the backend 'ray' needs Ray: install uttt-env with its extra [ray]")
    from trainers.workers.cluster import RayWorkers

    return RayWorkers(count, address, gpus)

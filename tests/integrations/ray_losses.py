"""Run by `test_ray.py` like `ray_scenario.py`: a cluster whose machines leave for good."""

import json
import os
import pickle
import signal
import sys
import time
from pathlib import Path

import ray
from ray.cluster_utils import Cluster

from trainers.workers import cluster, open_workers
from trainers.workers.threads import sharing
from uttt_env.errors import Failure


def square(task):
    time.sleep(0.05)
    return task * task


def failure_of(function):
    try:
        function()
    except Failure as failure:
        return str(failure)


def main(folder):
    machines, found = Cluster(), {}
    machines.add_node(num_cpus=0, include_dashboard=False)
    first, second = machines.add_node(num_cpus=3, num_gpus=1), machines.add_node(num_cpus=1)
    os.chdir(folder)  # which the cluster was not started in
    Path("mine.py").write_text("def double(task): return 2 * task")
    sys.path.append(str(folder))
    import mine

    sys.path.pop()
    before = dict(os.environ), signal.getsignal(signal.SIGTERM)
    with open_workers("ray", 1, machines.address, gpus=0.25) as workers:
        found["gpus"] = list(workers.map(sharing(lambda task: len(ray.get_gpu_ids())), [0]))
        found["doubles"] = list(workers.map(sharing(mine.double), [1, 2]))
        found["pickled"] = failure_of(lambda: pickle.dumps(workers))
    found["restored"] = before == (dict(os.environ), signal.getsignal(signal.SIGTERM))

    with open_workers("ray", None, machines.address) as workers:
        cluster._RETRIES = 1  # fewer than the workers that leave together
        results = workers.map(sharing(square), range(20))
        found["squares"] = [next(results)]
        machines.remove_node(first, allow_graceful=False)
        found["squares"] += results
        cluster._START_SECONDS = 1
        machines.remove_node(second)
        found["deserted"] = failure_of(lambda: list(workers.map(sharing(square), range(3))))
    machines.shutdown()
    print(json.dumps(found))


if __name__ == "__main__":
    main(Path(sys.argv[1]))

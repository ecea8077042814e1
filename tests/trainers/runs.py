"""Reading what a run has stored."""

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from trainers.core.formats import STATE


def contents(folder):
    """All that a run has learned and played, without its timings."""
    tensors = STATE.load(folder / "state.safetensors")[1]
    files = [folder / "best.safetensors", *sorted(folder.glob("replay/*"))]
    return {name: got.tobytes() for name, got in tensors.items()}, [f.read_bytes() for f in files]


def events(folder):
    return EventAccumulator(str(folder), {"scalars": 0}).Reload()


def steps(folder):
    return [event.step for event in events(folder).Scalars("train/policy_loss")]

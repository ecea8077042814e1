"""What a move is called, by how much value it gave away."""

# The least loss that earns each mark. Values run from -1 to 1, so 0.1 is five points of score.
THRESHOLDS = {"inaccuracy": 0.1, "mistake": 0.2, "blunder": 0.4}


def mark_of(value_before: float, value_after: float, proven: bool) -> str | None:
    """Both values are for the player who moved, and `proven` says that both are exact."""
    loss = value_before - value_after
    if proven:
        return "blunder" if loss > 0 else None
    return next((mark for mark in reversed(THRESHOLDS) if loss >= THRESHOLDS[mark]), None)

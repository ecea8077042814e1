"""A comparison in words: where each group ended, and whether it is ahead of the first."""

from collections.abc import Sequence

from trainers.comparison.curves import Group
from trainers.matches.score import interval_text
from trainers.outputs import format_table


def summary(groups: list[Group]) -> list[str]:
    """Its paragraphs."""
    rows: list[Sequence[object]] = [("Elo", "95% interval", "Seeds", "Games", "Seconds", "Group")]
    for group in groups:
        end = group.points[-1]
        effort = len(group.runs), f"{end.games:,.0f}", f"{end.seconds:,.0f}"
        rows.append((f"{end.elo:z.0f}", interval_text(end.low, end.high), *effort, group.name))
    leads = [f"Final lead over {groups[0].name}, with a 95% interval over seeds:"]
    for group in groups[1:]:
        lead = group.lead_over(groups[0])
        verdict = (
            "ahead" if lead.low > 0 else "behind" if lead.high < 0 else "too few seeds to tell"
        )
        if group.is_cut_short or groups[0].is_cut_short:
            verdict = "not final, since some seeds have gone further than others"
        interval = interval_text(lead.low, lead.high, "+")
        leads.append(f"  {group.name}: {lead.elo:+z.0f} Elo ({interval}), {verdict}")
    return [format_table(rows, ">>>>><"), *["\n".join(leads)] * (len(groups) > 1)]

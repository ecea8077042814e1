"""A comparison in words: where each group ended, and whether it is ahead of the first."""

from trainers.comparison.curves import Group
from trainers.matches.score import interval_text


def summary(groups: list[Group]) -> list[str]:
    """Its paragraphs."""
    rows = ["  Elo    95% interval  Seeds       Games  Seconds  Group"]
    for group in groups:
        end = group.points[-1]
        rows.append(
            f"{end.elo:z5.0f}  {interval_text(end.low, end.high):>14}  {len(group.runs):5}  "
            f"{end.games:10,.0f}  {end.seconds:7,.0f}  {group.name}"
        )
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
    return ["\n".join(lines) for lines in (rows, leads) if len(lines) > 1]

"""Why a ranked item has its place, in a line."""

from fanfold.v1 import feed_pb2 as pb

_SOURCES = {
    pb.ITEM_SOURCE_PUSHED: "pushed",
    pb.ITEM_SOURCE_PULLED: "pulled",
    pb.ITEM_SOURCE_OWN: "your own",
}


def explained(why: pb.Explanation) -> str:
    source = _SOURCES.get(why.source, "from an unknown source")
    if why.stage == pb.RANKING_STAGE_CHRONOLOGICAL:
        return f"{source}; not ranked"
    points = {
        "recency": why.recency,
        "engagement": why.engagement,
        "affinity": why.affinity,
        "close friend": why.close_friend,
        "seen": why.seen,
    }
    parts = [f"{name} {value:+.2f}" for name, value in points.items() if value]
    if why.stage == pb.RANKING_STAGE_RANKER:
        chances = why.prediction
        parts = [
            f"the ranker's chances: like {chances.like:.1%}",
            f"reply {chances.reply:.1%}",
            f"dwell {chances.dwell:.1%}",
            *([f"seen {why.seen:+.2f}"] if why.seen else []),
        ]
    notes = [source, f"score {why.score:z.2f} ({', '.join(parts) or 'no points'})"]
    if why.stage == pb.RANKING_STAGE_CANDIDATE:
        notes.append("not on the shortlist")
    if why.put_off:
        notes.append("put off, so that its author does not flood the page")
    return "; ".join(notes)

"""What a push takes out of sight, which the repository's history goes on showing."""

from surglavi_hf._release.hub.revisions import videos_not_among
from surglavi_hf._release.manifest import Manifest


def history_warning(repo_id: str, published: Manifest, new: Manifest) -> str | None:
    removed = videos_not_among(published.videos, new.videos)
    earlier = {video.sha256 or video.id: video for video in published.videos}
    pairs = [(old, video) for video in new.videos if (old := earlier.get(video.sha256 or video.id))]
    counts = {
        "removes videos": len(removed),
        "removes rows": sum(max(0, old.rows - video.rows) for old, video in pairs),
        "removes configs": len(published.configs.keys() - new.configs.keys()),
        "adds masks": sum(mask not in old.masks for old, video in pairs for mask in video.masks),
        "renames videos": sum(old.id != video.id for old, video in pairs),
        "edits rows": _edited(new) - _edited(published),
    }
    if not (changes := [f"{change} ({count:,})" for change, count in counts.items() if count > 0]):
        return None
    return (
        f"This push {', '.join(changes)}. Earlier revisions and tags of {repo_id} still hold what it takes away, for "
        "anyone who can read the repository. `surglavi-hf withdraw --repo` erases a video from the history. To leave "
        "all the history behind, push to a new repository and delete this one."
    )


def _edited(manifest: Manifest) -> int:
    return manifest.review.edited if manifest.review else 0

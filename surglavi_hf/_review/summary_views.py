"""What the page is told about the release as a whole: its filters, its counts and its sample."""

from dataclasses import asdict

from surglavi_hf._records import LEVELS, Reason
from surglavi_hf._release.card import REASONS
from surglavi_hf._release.review_sample import agreement_of, quality_of
from surglavi_hf._review.answers import sample_seen
from surglavi_hf._review.desk import Desk
from surglavi_hf._review.outlook import Outlook
from surglavi_hf._review.terms import terms_of
from surglavi_hf._review.views import View


def release_view(desk: Desk) -> View:
    catalogue, manifest = desk.catalogue, desk.catalogue.release.manifest
    reasons = {*catalogue.values("filter_reason"), *set(desk.reasons), *(b.reason for b in desk.review.built.values())}
    return {
        "name": manifest.settings.get("name") or desk.path.resolve().name,
        "origin": manifest.origin,
        "screened": manifest.screen is not None,
        "videos": [[name, catalogue.about.get(name, {}).get("title")] for name in catalogue.videos],
        "splits": catalogue.values("split"),
        "procedures": catalogue.values("procedure_type"),
        "levels": [level for level in LEVELS if level in catalogue.values("level")],
        "reasons": sorted(filter(None, reasons | {Reason.REVIEWER.value})),
        "reason_names": REASONS,
        "flag_kinds": sorted({flag.kind for flag in desk.flags.by_id.values()}),
    }


def progress_view(outlook: Outlook) -> View:
    desk, terms = outlook.desk, terms_of(outlook.desk).values()
    released = outlook.reasons == ""
    return {
        "build": desk.build,
        "revision": desk.revision,
        "rows": len(desk.catalogue),
        "kept": int(released.sum()),
        "rejected": int(outlook.marks["rejected"].sum()),
        **{name: int((outlook.marks[name] & released).sum()) for name in ("accepted", "edited", "changed")},
        "open_flags": sum(desk.flags.state(flag) == "open" for flag in desk.flags.by_id.values()),
        "open_terms": sum(term.settled is None for term in terms),
        "lost": len(desk.lost),
        "sample": _sample_view(outlook),
    }


def _sample_view(outlook: Outlook) -> View:
    """Unless the reviewer is judging apart, the same figures that the next build will put on the card."""
    desk, sample = outlook.desk, outlook.sample
    quality = quality_of(outlook.judged_here)
    agreement = None if outlook.is_blind else agreement_of(outlook.judged, desk.review.votes)
    return {
        "seen": sample_seen(desk),
        "outdated": bool(desk.review.sample.rows) and not outlook.sample_holds,
        "size": len(sample),
        "judged": quality.judged,
        "accepted": quality.accepted,
        "interval": quality.interval,
        "next": desk.catalogue.ids[sample[quality.judged]] if quality.judged < len(sample) else None,
        "blind": outlook.is_blind,
        "reviewers": outlook.runs,
        "agreement": agreement and asdict(agreement),
    }

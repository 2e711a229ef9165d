"""A reviewer's answers, given without the page."""

from surglavi_hf._records import Decision, Span
from surglavi_hf._release.flags import Flag, flag_id, read_flags
from surglavi_hf._release.manifest import read_manifest
from surglavi_hf._release.review_folder import Entry, append_entry, review_folder_of, save_flags

CORNER = (0.5, 0.75, 1.0, 1.0)
OVERLAY = Flag(kind="overlay", place="picture", text="QUILLFEATHER", spans=[Span(0, 9000)], box=CORNER)
NAME = Flag(kind="name", place="speech", text="Quillfeather", spans=[Span(500, 4500)])
FACE = Flag(kind="face", place="picture", spans=[Span(21_000, 24_000)])


def rule(release, video, flag, ruling="confirmed"):
    """As if the screen had raised the flag in the release's last build."""
    folder, digest = review_folder_of(release), {v.id: v.sha256 for v in read_manifest(release).videos}[video]
    flag = flag.changed(id=flag_id(digest, flag), footage=digest, video=video)
    save_flags(folder, [*read_flags(folder), flag])
    append_entry(folder, Entry(flag=flag.id, ruling=ruling))


def judge(release, row, verdict="rejected"):
    append_entry(review_folder_of(release), Entry(row=row, decision=Decision(verdict)))

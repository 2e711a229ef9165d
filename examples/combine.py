"""Publish β's cholecystectomy clips that are on disk together with a lab's own.

python examples/combine.py surglavi_beta beta_videos/ lab_clips your-lab/cholecystectomy
"""

import sys

from surglavi_hf import Release

beta, videos, lab, repo_id = sys.argv[1:]

subset = Release.open(beta).select("beta_subset", where={"procedure": "cholecystectomy"}, videos=videos)
merged = subset.merge(lab, out="cholecystectomy", name="Cholecystectomy clips")

report = merged.check()
if not report.ok:
    sys.exit("\n".join(str(finding) for finding in report.findings if finding.is_fault))
merged.push(repo_id, tag="v1")

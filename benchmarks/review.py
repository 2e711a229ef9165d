"""Time the review page's requests on a release, and print the table of docs/review.md.

    python benchmarks/review.py RELEASE

It reviews a copy, so the release's own decisions stay as they are. The words are chosen for SurgLaVi-β.
"""

import shutil
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from surglavi_hf._review.app import make_app
from surglavi_hf._review.site import Site

RUNS = 10


def report(action, function, runs=RUNS):
    costs = []
    for run in range(runs):
        start = time.process_time()
        result = function(run)
        costs.append(time.process_time() - start)
    print(f"| {action} | {runs} | {1000 * median(costs):,.0f} |", flush=True)
    return result


def measure(release):
    client = report("Opening the release", lambda _: make_app(Site(release)).test_client(), 1)

    def get(path, **query):
        response = client.get(f"/api/{path}", query_string=query)
        assert response.status_code == 200, response.text
        return response.json

    def post(path, **body):
        response = client.post(f"/api/{path}", json=body, headers={"Origin": "http://localhost"})
        assert response.status_code == 200, response.text
        return response.json

    def reject(row):
        post("decide", row=row["id"], seen=get("row", id=row["id"])["seen"], verdict="rejected")

    rows = report("50 rows of the list", lambda _: get("rows"))["rows"]
    for words in ("ureter", "cystic duct clip"):
        report(f"Search for `{words}`", lambda _, words=words: get("rows", words=words))
    report("Opening a row and rejecting it", lambda run: reject(rows[run]))
    for find, put in (("covidian", "Covidien"), ("trocar", "port")):
        preview = report(f"Preview of replacing `{find}`", lambda _, f=find, p=put: get("preview", find=f, put=p), 1)
        answer = {"find": find, "put": put, "seen": preview["seen"]}
        report(f"Replacing it, in {preview['total']:,} places", lambda _, answer=answer: post("replace", **answer), 1)
    report("Search for `ureter`, after that", lambda _: get("rows", words="ureter"))
    report("Opening the release, after that", lambda _: Site(release), 1)


if __name__ == "__main__":
    print("| Action | Runs | Median CPU time, ms |\n|---|--:|--:|")
    with tempfile.TemporaryDirectory() as folder:
        measure(shutil.copytree(sys.argv[1], Path(folder) / "release"))

"""What `push` makes of the Hub's refusals, over LFS and over Xet."""

import hashlib
import time

import huggingface_hub
import pytest

from tests.support.hub import CUT, QUOTA, Refusal, rate_limited

REPO = "lab/surgery"
COMMIT, BATCH, XET_TOKEN, XORB = "POST .*/commit/", "POST .*/objects/batch", "xet-write-token", "POST /v1/xorbs/"


@pytest.fixture
def waits(monkeypatch):
    asked = []
    monkeypatch.setattr(time, "sleep", asked.append)
    return asked


@pytest.mark.slow
@pytest.mark.parametrize("request_line", [f"GET /api/datasets/{REPO}$", "/repos/create", COMMIT])
def test_the_rate_limit_is_waited_out(request_line, beta_release, hub, cli, waits):
    hub.before += [(request_line, rate_limited(240))]
    run = cli("push", beta_release, REPO)
    assert (run.status, waits) == (0, [241])
    assert "rate limit is reached. Trying again in 241 s" in run.err


@pytest.mark.slow
def test_a_rate_limit_that_states_no_time_is_outlasted(beta_release, hub, cli, waits):
    hub.before += [(COMMIT, Refusal(429, headers={"RateLimit": '"api";r=950;t=2'}))] * 6
    assert (cli("push", beta_release, REPO).status, sum(waits) > 300) == (0, True)


@pytest.mark.slow
@pytest.mark.parametrize("request_line", [BATCH, COMMIT])
def test_a_full_quota_is_not_blamed_on_the_token(request_line, beta_release, hub, cli):
    hub.before += [(request_line, QUOTA)]
    run = cli("push", beta_release, REPO)
    assert (run.status, "may not write" in run.err) == (2, False)
    assert "storage limit reached" in run.err


@pytest.mark.slow
def test_an_upload_that_fails_past_the_clients_own_tries_is_tried_again(beta_release, hub, cli, waits):
    hub.before += [("PUT /blobs/", 503)] * 50
    assert (cli("push", beta_release, REPO).status, hub.before) == (0, [])


@pytest.mark.slow
def test_a_download_that_keeps_breaking_gets_one_line(beta_release, hub, cli, waits):
    cli("push", beta_release, REPO)
    hub.before += [("GET .*/resolve/", CUT)] * 200
    run = cli("push", beta_release, REPO)
    assert run.status == 2
    assert "The same command goes on from there" in run.err.splitlines()[-1]


@pytest.fixture
def push_with_xet(beta_release, hub, cli, monkeypatch, tmp_path_factory):
    pytest.importorskip("hf_xet")
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_DISABLE_XET", False)
    monkeypatch.setenv("HF_XET_CACHE", str(tmp_path_factory.mktemp("xet")))
    monkeypatch.setenv("HF_XET_CLIENT_RETRY_MAX_ATTEMPTS", "1")  # Xet reads these once in a process
    monkeypatch.setenv("HF_XET_CLIENT_RETRY_BASE_DELAY", "1ms")
    files = [path.read_bytes() for path in beta_release.rglob("*") if path.is_file()]
    hub.blobs |= {hashlib.sha256(content).hexdigest(): content for content in files}
    return lambda: cli("push", beta_release, REPO)


@pytest.mark.slow
def test_xet_is_tried_again_after_its_own_tries(push_with_xet, hub):
    hub.before += [(XORB, 503)] * 2
    run = push_with_xet()
    assert (run.status, hub.count("PUT /blobs/")) == (0, 0)
    assert "The Hub failed (503). Trying again" in run.err
    assert "surglavi.json" in hub.repos[REPO].files


@pytest.mark.slow
def test_xet_hides_why_it_is_refused_so_the_token_is_checked(push_with_xet, hub):
    hub.before += [(XET_TOKEN, QUOTA)]
    assert "Your token is not the cause" in push_with_xet().err
    hub.before += [(XET_TOKEN, 403), ("/auth-check/write", 403)]
    assert "may not write" in push_with_xet().err

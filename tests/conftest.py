import os

import httpx
import pytest
from benchmarks.servers import Server
from hypothesis import HealthCheck, settings

import foldwise
from interfaces import TABLE_WAYS, WAYS, Asker

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
os.environ["FOLDWISE_DRAIN_SECONDS"] = "0"  # or every server takes a second to stop

BATCHES = [0, *(pytest.param(batch, marks=pytest.mark.long) for batch in (1, 2, 3))]  # of drawn requests


class Api(httpx.Client):
    def ok(self, path, **fields):
        response = self.post(path, json=fields)
        assert response.status_code == 200, response.text
        return response.json()

    def folds(self, **fields):
        return self.ok("/folds", **fields)

    def refused(self, path="/folds", status=422, **fields):
        return problem(self.post(path, json=fields), status)

    def table(self, path, body, media_type="text/csv", accept="application/json", headers=None, **query):
        headers = {"Content-Type": media_type, "Accept": accept} | (headers or {})
        return self.post(path, content=body, params=query, headers=headers)


def problem(response, status):
    assert response.status_code == status, response.text[:2000]
    assert response.headers["content-type"] == "application/problem+json"
    document = response.json()
    assert document["status"] == status and document["code"] and document["detail"] and "field" in document
    assert document["code"] == "leakage" or len(response.content) < 4096
    return document


def connect(server, **options):
    return Api(base_url=server.url, timeout=60, trust_env=False, **options)


@pytest.fixture(scope="session")
def server():
    with Server() as running:
        yield running
        assert "internal_error" not in running.log


@pytest.fixture(scope="session")
def api(server):
    with connect(server) as client:
        yield client


@pytest.fixture(params=WAYS)
def ask(request, api, tmp_path):
    return Asker(request.param, api, tmp_path)


@pytest.fixture(params=TABLE_WAYS)
def ask_with_table(request, api, tmp_path):
    return Asker(request.param, api, tmp_path)


@pytest.fixture(params=["in process", "client"])
def splitter(request):
    if request.param == "in process":
        yield foldwise
    else:
        with foldwise.Client(request.getfixturevalue("server").url) as client:
            yield client


@pytest.fixture
def page():
    """A page in headless Chromium that fails the test if it asks for anything beyond loopback."""
    import shutil

    from playwright.sync_api import sync_playwright

    outside = []

    def only_loopback(route):
        if route.request.url.startswith("http://127.0.0.1:"):
            route.continue_()
        else:
            outside.append(route.request.url)
            route.abort()

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium") or shutil.which("chromium-browser")
        )
        opened = browser.new_page(viewport={"width": 1000, "height": 800})
        opened.route("**/*", only_loopback)
        yield opened
        browser.close()
    assert not outside

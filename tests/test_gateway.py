"""The compose file's gateway configuration, run by a real nginx over two real replicas."""

import os
import shutil
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import httpx
import pytest
import yaml
from benchmarks.servers import Server, free_port

from conftest import Api, problem
from test_operation import until

ROOT = Path(__file__).parent.parent
SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]


def test_only_the_gateway_is_published_and_everything_is_locked_down():
    assert [name for name, service in SERVICES.items() if "ports" in service] == ["gateway"]
    for service in SERVICES.values():
        assert (
            service["read_only"] and service["cap_drop"] == ["ALL"] and service["mem_limit"] and service["healthcheck"]
        )
        assert int(service["user"].partition(":")[0]) > 0


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("nginx"), free_port()
    prefix = SERVICES["replica-1"]["environment"]["FOLDWISE_ROOT_PATH"]
    with Server(root_path=prefix) as first, Server(root_path=prefix) as second:
        configuration = (ROOT / SERVICES["gateway"]["volumes"][0].partition(":")[0]).read_text()
        addresses = {"replica-1:8000": first.port, "replica-2:8000": second.port, "8080": port}
        for name, own in addresses.items():
            configuration = configuration.replace(name, f"127.0.0.1:{own}")
        (folder / "nginx.conf").write_text(
            "user root;\n" * (os.geteuid() == 0) + configuration.replace("/tmp/", f"{folder}/")
        )
        nginx = shutil.which("nginx", path=os.environ["PATH"] + ":/usr/sbin")
        with (
            (folder / "log").open("w") as log,
            Api(base_url=f"http://127.0.0.1:{port}{prefix}", timeout=60, trust_env=False) as client,
        ):
            process = subprocess.Popen(
                [nginx, *SERVICES["gateway"]["entrypoint"][1:], "-c", folder / "nginx.conf"], stdout=log, stderr=log
            )

            def ready():
                with suppress(httpx.TransportError):
                    return client.get("/readyz").is_success

            try:
                until(ready)
                yield client, (first, second), folder / "log"
            finally:
                process.terminate()
                process.wait()


@pytest.mark.system
def test_restarting_replicas_under_load_loses_no_request(gateway):
    client, replicas, _ = gateway
    done = threading.Event()

    def load(n_rows):
        answers = []
        while not done.wait(0.01) and len(answers) < 5000:
            answers.append(
                client.folds(groups=[row * row % 997 for row in range(n_rows)], labels=[0, 1] * (n_rows // 2))[
                    "fingerprint"
                ]
            )
        return answers

    with ThreadPoolExecutor() as threads:
        loads = [threads.submit(load, n_rows) for n_rows in (100, 100, 1000, 100_000)]
        try:
            for replica in replicas:
                until(lambda replica=replica: replica.log.count('"/folds"') > 20)
                assert replica.stop() == 0
                replica.start()
        finally:
            done.set()
    assert all(len(set(answers.result())) == 1 and len(answers.result()) > 5 for answers in loads)


@pytest.mark.system
def test_request_ids_come_from_the_gateway_and_its_errors_are_problems(gateway):
    client, replicas, log = gateway
    request_id = client.post("/folds?pinned=secret-id").headers["x-request-id"]
    until(lambda: request_id in log.read_text() and any(request_id in replica.log for replica in replicas))
    problem(client.get(client.base_url.join("/elsewhere")), 404)
    assert "64 kB" in problem(client.get("/livez", headers={"X-Long": "x" * 70_000}), 400)["detail"]
    assert "secret-id" not in log.read_text()


@pytest.mark.system
def test_the_docs_page_runs_its_example_offline(gateway, page):
    page.goto(f"{gateway[0].base_url}docs")
    page.locator(".opblock-summary-path", has_text="/folds").click()
    page.get_by_role("button", name="Try it out").click()
    with page.expect_response("**/foldwise/folds*") as answered:
        page.get_by_role("button", name="Execute").click()
    assert answered.value.json()["strategy"] == "stratified_group_kfold"
    assert "fingerprint" in page.locator(".live-responses-table").inner_text()

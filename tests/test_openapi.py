import json
import subprocess
import sys
from pathlib import Path

import jsonschema_rs
import pytest

from test_promises import draw_request

SPEC_FILE = Path(__file__).parent.parent / "openapi" / "openapi.json"
SPEC = json.loads(SPEC_FILE.read_text())


def validator(name):
    """Strict about unknown fields, so that the spec cannot fall behind the answers."""
    schemas = SPEC["components"]["schemas"]
    closed = {key: schema | {"additionalProperties": key == "Notice"} for key, schema in schemas.items()}
    return jsonschema_rs.validator_for({"$ref": f"#/components/schemas/{name}", "components": {"schemas": closed}})


def test_the_committed_spec_is_the_served_one(api):
    assert api.get("/openapi.json").json() == SPEC, "Run `make spec`."


@pytest.mark.parametrize("path", ["/folds", "/verify", "/scores"])
def test_the_examples_work(api, path):
    content = SPEC["paths"][path]["post"]["requestBody"]["content"]["application/json"]
    for example in content["examples"].values():
        validator(content["schema"]["$ref"].rpartition("/")[2]).validate(example["value"])
        validator(f"{path[1:].title()}Answer").validate(api.ok(path, **example["value"]))


def test_drawn_requests_and_their_answers_fit_the_spec(api):
    requests, answers = validator("SplitOptions"), validator("FoldsAnswer")
    for seed in range(300):
        columns, design = draw_request(seed)
        requests.validate(columns | design)
        if (response := api.post("/folds", json=columns | design)).is_success:
            answers.validate(response.json())


def test_schemathesis_finds_no_500_and_nothing_outside_the_schema(server, tmp_path):
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    command = [
        Path(sys.executable).with_name("schemathesis"),
        "run",
        SPEC_FILE,
        "--url",
        server.url,
        "--checks",
        checks,
    ]
    command += ["--seed", "1", "--max-examples", "40", "--phases", "examples,fuzzing", "--suppress-health-check", "all"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[-4000:]

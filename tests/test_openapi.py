import importlib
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


ANNOTATIONS = {"title", "description", "format"}
ASSERTIONS = {"$ref", "type", "enum", "const", "required", "minProperties", "minItems", "maxItems"}
ASSERTIONS |= {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "minLength", "maxLength"}
APPLICATORS = {"properties", "additionalProperties", "items", "prefixItems", "anyOf"}


def keywords(schema):
    if isinstance(schema, bool):
        return set()
    parts = [*schema.get("properties", {}).values(), *schema.get("anyOf", ()), *schema.get("prefixItems", ())]
    parts += [schema[name] for name in ("items", "additionalProperties") if name in schema]
    return set(schema).union(*map(keywords, parts))


def inline_schemas(part):
    for name, member in part.items() if isinstance(part, dict) else enumerate(part):
        if name == "schema":
            yield member
        elif isinstance(member, dict | list):
            yield from inline_schemas(member)


def test_every_keyword_is_json_schemas_and_none_is_a_default():
    for schema in [*SPEC["components"]["schemas"].values(), *inline_schemas(SPEC["paths"])]:
        jsonschema_rs.meta.validate(schema)
        assert keywords(schema) - ANNOTATIONS - ASSERTIONS - APPLICATORS == set()


@pytest.mark.parametrize(
    "option",
    [
        {"n_splits": 0},
        {"n_bins": 1001},
        {"test_size": 0},
        {"validation_size": -0.1},
        {"duplicates": {"threshold": -1}},
        {"inner": {"n_splits": 0}},
    ],
)
def test_the_spec_has_the_bounds_that_the_service_has(api, option):
    request = {"groups": list(range(9)), **option}
    assert not validator("SplitOptions").is_valid(request)
    assert api.refused(**request)["code"] == "invalid_option"


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    """The models that datamodel-code-generator makes of the spec."""
    folder = tmp_path_factory.mktemp("generated")
    command = [sys.executable, "-m", "datamodel_code_generator", "--input", SPEC_FILE, "--input-file-type", "openapi"]
    command += ["--output", folder / "generated_models.py", "--output-model-type", "pydantic_v2.BaseModel"]
    subprocess.run(command, check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        return importlib.import_module("generated_models")


def check_generated_call(api, generated, path, request):
    """Sent with every field that the model fills in, the request gets the answer of the bare one."""
    model = {"/folds": generated.SplitOptions, "/verify": generated.VerifyOptions, "/scores": generated.ScoreOptions}
    body = model[path].model_validate(request).model_dump_json(by_alias=True)
    response, bare = api.post(path, content=body), api.post(path, json=request)
    assert (response.status_code, response.json().get("code")) == (bare.status_code, bare.json().get("code"))
    if response.is_success:
        assert response.json() == bare.json()
    getattr(generated, f"{path[1:].title()}Answer" if response.is_success else "Problem")(**response.json())
    return response.is_success


@pytest.mark.parametrize(
    "fields",
    [
        {"groups": list(range(40)), "seed": 7, "inner": {"balance": "random"}},
        {"groups": [2**60 + row // 2 for row in range(40)], "output": "groups"},
        {"times": [1_700_000_000 * 10**9 + row for row in range(40)], "time_unit": "ns", "gap": 1},
        {"times": list(range(90)), "groups": list(range(90)), "gap": 2, "shared_groups": "drop_test", "inner": {}},
        {"times": list(range(60)), "strategy": "purged_kfold", "embargo": 2, "inner": {"strategy": "purged_kfold"}},
    ],
)
def test_a_generated_client_changes_no_inherited_option_and_no_integer(api, generated, fields):
    assert check_generated_call(api, generated, "/folds", fields)


def test_a_generated_client_gets_the_answers_of_examples_and_drawn_requests(api, generated):
    for path in "/folds", "/verify", "/scores":
        for example in SPEC["paths"][path]["post"]["requestBody"]["content"]["application/json"]["examples"].values():
            assert check_generated_call(api, generated, path, example["value"])
    requests = [columns | design for columns, design in map(draw_request, range(300))]
    assert sum(check_generated_call(api, generated, "/folds", request) for request in requests) > 100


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

"""schemathesis sends valid and invalid requests to every operation: no 500, and every reply is as documented."""

import json
import os

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.specs.openapi import checks

from sterling import example

EXAMPLES = int(os.environ.get("STERLING_TEST_EXAMPLES", 10))
CONFORMANCE = [checks.status_code_conformance, checks.content_type_conformance, checks.response_schema_conformance]
ORDER = ["GET", "POST", "PUT", "PATCH", "DELETE"]
# Workers would fetch the addresses and models that these name, so they are tried where there are no workers.
REACH_OUT = r"/collectors|/campaigns$"


def faults(schema, token, real):
    """`real` has values for path parameters, which replace the made-up ones in most requests."""
    found = {}
    schema.config.generation.update(with_security_parameters=False)  # test_access.py tries bad tokens
    operations = [result.ok() for result in schema.get_all_operations()]
    for operation in sorted(operations, key=lambda operation: ORDER.index(operation.method.upper())):
        cases = st.one_of(operation.as_strategy(generation_mode=mode) for mode in schemathesis.GenerationMode)

        @settings(max_examples=EXAMPLES, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
        @given(cases, st.sampled_from([True, True, True, False]))
        def attempt(case, exists):
            for name, value in (case.path_parameters or {}).items():
                if name in real and (exists or value == 1):  # person 1 and token 1 are the caller
                    case.path_parameters[name] = real[name]
            reply = case.call(headers={"Authorization": f"Bearer {token}"})
            try:
                assert reply.status_code not in (401, 500)
                if reply.status_code != 414:  # gunicorn refuses an overlong address before Sterling sees it
                    case.validate_response(reply, checks=CONFORMANCE)
            except (AssertionError, BaseExceptionGroup) as error:
                details = case.path_parameters, case.query, case.body, getattr(error, "exceptions", "")
                found[case.operation.label, reply.status_code] = ascii(details)[:900]

        attempt()
    assert operations
    return found


def test_a_finished_campaign_with_real_workers(new_stack, postgres, tiny_model):
    with new_stack({"STERLING_DATABASE_URL": postgres.create_database()}) as stack:
        client, truth = stack.client(), {post["id"]: post["labels"] for post in map(json.loads, example.POSTS.open())}
        client.import_files(example.POSTS, "mps", roster=example.ROSTER)
        client.create_campaign("abuse", "mps", example.LABELS, 60, model=str(tiny_model), audit=0.5)
        client.answer_all("abuse", lambda item: truth[item["post_id"]])
        client.invite("ann", ["abuse"])
        schema = schemathesis.openapi.from_dict(client.request("GET", "/openapi.json"))
        schema.config.update(base_url=stack.url)
        real = {"name": "abuse", "pool": "mps", "person_id": 2, "token_id": 2, "job_id": 1, "label_id": 0, "gold_id": 1}
        found = faults(schema.exclude(path_regex=REACH_OUT), stack.token, real)
    assert not found, "\n".join(f"{key}: {value}" for key, value in found.items())


@pytest.mark.parametrize("database_url", ["postgres"], indirect=True)
def test_operations_that_name_other_servers(app, api):
    api.post("/api/v1/pools", json={"name": "mps"})
    admin = api.environ_base["HTTP_AUTHORIZATION"]
    schema = schemathesis.openapi.from_wsgi("/api/v1/openapi.json", app, headers={"Authorization": admin})
    found = faults(schema.include(path_regex=REACH_OUT), admin.split()[1], {"pool": "mps"})
    assert not found, "\n".join(f"{key}: {value}" for key, value in found.items())

"""What `lakehouse` refuses before it calls anyone."""

import pytest

from lakehouse.errors import InputError
from lakehouse.project import Project
from tests.support.lake import edit

SETTINGS = "include/lakehouse.yaml"


@pytest.mark.parametrize("arguments", [["deploy"], ["query", "SELECT 1"]], ids=lambda a: a[0])
def test_missing_credentials_and_a_placeholder_are_named(new_project, lakehouse, tmp_path, monkeypatch, arguments):
    monkeypatch.delenv("GOOGLE_APPLICATION_CREDENTIALS", raising=False)
    nobody = {"NO_GCE_CHECK": "true", "CLOUDSDK_CONFIG": str(tmp_path)}
    said = lakehouse(new_project(), *arguments, "--env", "dev", code=2, **nobody).stderr
    assert "environments.dev.project is a placeholder" in said
    assert "gcloud auth application-default login" in said


@pytest.mark.slow
def test_deploy_refuses_local_prod_without_tags_and_a_project_that_fails_its_check(new_project, lakehouse, tmp_path):
    root, output = new_project(), ["--output", tmp_path / "bundle"]
    assert "has: dev, prod" in lakehouse(root, "deploy", *output, code=2).stderr
    said = lakehouse(root, "deploy", "--env", "prod", *output, code=2).stderr
    assert "environments.prod.policy_tags.restricted is empty" in said
    edit(root / "include/contracts/flights.yaml", "owner: network-planning", "owner: nobody")
    assert 'the role "nobody" is not in' in lakehouse(root, "deploy", "--env", "dev", *output, code=2).stderr
    assert not (tmp_path / "bundle").exists()


@pytest.mark.parametrize(
    ("edits", "message"),
    [
        ({"-project-dev\n": "-project-prod\n", "    dataset_suffix: _dev\n": ""}, "its own project or dataset_suffix"),
        ({"-project-dev\n": "-project-prod\n", "{name: offvia-dev": "{name: offvia-prod"}, "its own composer.name"),
        ({"dev-archive": "prod-archive"}, "its own archive_bucket"),
        ({"dev-archive": "dev-landing"}, "another archive_bucket"),
        ({"# bronze_from: prod": "bronze_from: prd"}, 'Did you mean "prod"'),
        ({"# bronze_from: prod": "bronze_from: dev"}, "with its own bronze"),
        ({"# bronze_from: prod": "bronze_from: prod", "US\n    dataset_": "EU\n    dataset_"}, "the same location"),
        ({"# bronze_from: prod": f"service_accounts: {{bi: {'b' * 31}}}"}, "service_accounts.bi"),
        ({'{restricted: ""}': "{restricted: restricted}"}, "policy_tags.restricted"),
    ],
)
def test_settings_that_would_mix_environments_are_refused(new_project, edits, message):
    root = new_project()
    for old, new in edits.items():
        edit(root / SETTINGS, old, new)
    with pytest.raises(InputError, match=message):
        Project(root)

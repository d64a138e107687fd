import ast
import io
import json
import os
import subprocess
import sys
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
import uv

from lakehouse.deploy import bundle
from lakehouse.errors import InputError
from lakehouse.project import Project
from tests.lake import edit

CONSTRAINTS = Path(__file__).parents[2] / "constraints.txt"
TAG = "projects/p/locations/us/taxonomies/1/policyTags/2"


def test_a_release_is_repeatable_and_holds_no_hidden_file_or_laptop_code(new_project):
    root = new_project()
    (root / "include/.env").write_text("SECRET=1")
    (root / "dags/team").mkdir()
    (root / "dags/team/own.py").write_text('\ufeff"""Mine."""\r\nfrom __future__ import annotations\r\nimport airflow')
    (root / "dags/draft.py").write_text("not Python")
    (root / "dags/.airflowignore").write_text("draft*\n")
    built = bundle.build(Project(root, "dev"), "abc")
    archive = zipfile.ZipFile(io.BytesIO(built.objects["dags/offvia.zip"]))

    assert bundle.build(Project(root, "dev"), "abc") == built
    assert bundle.build(Project(root, "dev"), "abd").release.id != built.release.id
    assert not [name for name in archive.namelist() if "/." in name or "/local/" in name or name == "offvia_draft.py"]
    own = archive.read("offvia_team_own.py")
    assert compile(own, "own.py", "exec")
    assert ast.get_docstring(ast.parse(own)) == "Mine."
    half = built.objects["dags/offvia.zip"][:-100]
    assert not zipfile.is_zipfile(io.BytesIO(half)), "Airflow parses only what is_zipfile accepts"

    with pytest.raises(InputError, match="is not empty"):
        bundle.write(Project(root, "dev"), built, root)
    (root / "dags/.airflowignore").unlink()
    (root / "dags/draft.py").write_text("def (")
    with pytest.raises(InputError, match=r"dags/draft\.py: line 1"):
        bundle.build(Project(root, "dev"), "abc")


@pytest.mark.slow
def test_the_bundle_loads_with_only_airflow_and_its_requirements(new_project, google, tmp_path):
    root = new_project()
    edit(root / "include/lakehouse.yaml", '{restricted: ""}', f"{{restricted: {TAG}}}")
    project = Project(root, "prod")
    built = bundle.build(project, "the-deployed-commit")
    # Inside a project, where a search upwards would find its local environment.
    bucket, python = root / "bucket", tmp_path / "venv/bin/python"
    bundle.write(project, built, bucket)
    wanted = [f"apache-airflow=={metadata.version('apache-airflow')}", "-r", bucket / "requirements.txt"]
    for step in (["venv", "-p", sys.executable, "venv"], ["pip", "install", "-p", python, "-c", CONSTRAINTS, *wanted]):
        subprocess.run(
            [uv.find_uv_bin(), "-q", *step], cwd=tmp_path, env={"UV_SYSTEM_CERTS": "true", **os.environ}, check=True
        )

    variables = {
        "AIRFLOW_HOME": str(tmp_path / "airflow"),
        "AIRFLOW__CORE__PLUGINS_FOLDER": str(bucket / "plugins"),
        "AIRFLOW__CORE__LOAD_EXAMPLES": "false",
        "LAKEHOUSE_ENV": "local",
        "NO_GCE_CHECK": "true",
        "TMPDIR": str(tmp_path),
    }
    probe = [python, "-I", Path(__file__).with_name("probe.py"), bucket / "dags", google.address, "seen.json"]
    done = subprocess.run(probe, cwd=tmp_path, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    seen = json.loads((tmp_path / "seen.json").read_text())

    assert (seen["installed"], seen["errors"], seen["plugins"]) == (False, {}, ["lakehouse"])
    assert seen["dags"].keys() == {f"offvia_{path.stem}" for path in (root / "dags").glob("*.py")}
    assert all(built.release.tag in tags for tags in seen["dags"].values())
    assert seen["rules"] == [project.silver_rules, project.gold_rules]
    assert "`your-google-project-prod.offvia_silver." in seen["merge"]["query"]["query"]
    assert seen["merge"]["query"]["maximumBytesBilled"] == "1000000000000"
    assert seen["merge"]["labels"] == {"cost-center": "analytics", "lakehouse": "offvia", "lakehouse-env": "prod"}
    [compiled] = google.compiled
    assert compiled.git_commitish == "the-deployed-commit"
    assert compiled.code_compilation_config.vars["policy_tag_restricted"] == TAG

"""What the files in deploy/ must keep saying, since no test runs Compose or Kubernetes."""

import re
from pathlib import Path

import pytest
import yaml

from meanmap.core.limits import GIB, Limits

DEPLOY = Path(__file__).parents[2] / "deploy"
SERVICES = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]


def test_nginx_keeps_looking_up_each_replica():
    configuration = (DEPLOY / "nginx.conf").read_text()
    replicas = [name for name, service in SERVICES.items() if service.get("command", [""])[0] == "api"]
    assert re.findall(r"server (\S+):8000 resolve\b", configuration) == replicas


@pytest.mark.parametrize("name", ["migrate", "api-1", "api-2", "worker"])
def test_compose_passes_on_every_setting(name):
    assert [file["path"] for file in SERVICES[name]["env_file"]] == [".env"]


@pytest.mark.parametrize("name", ["api", "worker"])
def test_a_pod_has_room_for_the_largest_upload_and_its_parts(name):
    deployment = next(yaml.safe_load_all((DEPLOY / f"kubernetes/{name}.yaml").read_text()))
    (container,) = deployment["spec"]["template"]["spec"]["containers"]
    room = int(container["resources"]["requests"]["ephemeral-storage"].removesuffix("Gi")) * GIB
    assert room >= 2 * Limits().max_upload_bytes

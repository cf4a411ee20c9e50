"""Renders the plugin with the real Tutor."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from celery.utils.imports import symbol_by_name

from collusion_edx.beat import OwnScheduler
from tests.services import ROOT

SOURCE = "git+https://git.example.org/collusion-edx.git@v0.1.0#subdirectory=it's&here"


class Site:
    def __init__(self, root, *settings):
        self.root = root
        self.tutor("config", "save", "--append", "PLUGINS=collusion", *(f"--set={setting}" for setting in settings))
        self.tutor("config", "save")

    def tutor(self, *arguments):
        env = {**os.environ, "TUTOR_ROOT": str(self.root), "TUTOR_PLUGINS_ROOT": str(self.root / "plugins")}
        subprocess.run([Path(sys.executable).with_name("tutor"), *arguments], env=env, check=True)

    def read(self, path):
        return (self.root / "env" / path).read_text()

    @property
    def steps(self):
        lines = self.read("build/openedx/Dockerfile").splitlines()
        return [line.removeprefix("RUN ") for line in lines if line.startswith("RUN ") and "collusion" in line]

    @property
    def services(self):
        return yaml.safe_load(self.read("local/docker-compose.prod.yml"))["services"]

    @property
    def deployments(self):
        documents = filter(None, yaml.safe_load_all(self.read("k8s/deployments.yml")))
        return {document["metadata"]["name"]: document["spec"] for document in documents}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return Site(tmp_path_factory.mktemp("tutor"), f'COLLUSION_SOURCE="{SOURCE}"')


def shell(step, **env):
    return subprocess.run(["/bin/sh", "-c", step], env={"PATH": "/usr/bin:/bin", **env}, capture_output=True, text=True)


@pytest.mark.parametrize("variables", [{}, {"PIP_COMMAND": "pip"}])
def test_the_image_installs_from_the_operators_source_and_keeps_its_versions(site, tmp_path, variables):
    pip = tmp_path / "pip"
    pip.write_text('#!/bin/sh\nif [ "$1" = list ]; then echo numpy==1.26.4; else echo "$1 $2 $(cat "$3") [$4]"; fi')
    pip.chmod(0o755)
    called = shell(site.steps[0], PATH=f"{tmp_path}:/usr/bin:/bin", TMPDIR=str(tmp_path), **variables).stdout
    assert called == f"install --constraint numpy==1.26.4 [collusion-edx @ {SOURCE}]\n"


def test_the_image_starts_the_nltk_guard_with_python(site, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path], check=True)
    env = {"PATH": str(tmp_path / "bin"), "PYTHONPATH": str(ROOT)}
    shell(site.steps[1], **env)
    assert shell("python -c 'import sys; print(*sys.modules)'", **env).stdout.split().count("collusion_edx.nltk_guard")


def test_compose_gets_one_beat_that_is_set_up_like_the_worker(site):
    beat, worker = site.services["collusion-beat"], site.services["lms-worker"]
    assert (beat["image"], beat["environment"]) == (worker["image"], worker["environment"])
    mounts = [[volume.split(":")[:2] for volume in service["volumes"]] for service in (beat, worker)]
    assert mounts[0] == mounts[1][:4]
    assert beat["command"][:3] == [*worker["command"][:2], "beat"]
    assert symbol_by_name(beat["command"][3].removeprefix("--scheduler=")) is OwnScheduler


def test_kubernetes_gets_one_beat_that_is_set_up_like_the_worker(site):
    beat = site.deployments["collusion-beat"]
    assert (beat["replicas"], beat["strategy"]) == (1, {"type": "Recreate"})
    assert beat["selector"]["matchLabels"] == beat["template"]["metadata"]["labels"]
    pod = site.deployments["lms-worker"]["template"]["spec"]
    pod["containers"][0].update(name="collusion-beat", args=site.services["collusion-beat"]["command"])
    assert beat["template"]["spec"] == pod


def test_without_a_source_the_build_stops_and_beat_can_be_left_out(tmp_path):
    site = Site(tmp_path, "COLLUSION_RUN_BEAT=false")
    [step] = site.steps
    stopped = shell(step)
    assert stopped.returncode == 1
    assert "COLLUSION_SOURCE" in stopped.stdout
    assert "collusion-beat" not in {*site.services, *site.deployments}

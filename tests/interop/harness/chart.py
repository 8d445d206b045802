"""The Helm chart, rendered, and its pods as containers."""

import subprocess
from dataclasses import dataclass
from pathlib import Path

import yaml  # type: ignore[import-untyped]

from harness import Json
from harness.container import REPOSITORY, Container, output, run

CHART = REPOSITORY / "helm/toolgate"
NAMESPACE = "tools"


def template(folder: Path, values: Json, release: str = "toolgate") -> subprocess.CompletedProcess[str]:
    options = ["--namespace", NAMESPACE, "--values", "-"]
    return run("helm", "template", release, CHART, *options, folder=folder, stdin=values)


@dataclass
class Release:
    objects: list[Json]

    def all(self, kind: str) -> list[Json]:
        return [found for found in self.objects if found["kind"] == kind]

    def one(self, kind: str) -> Json:
        [found] = self.all(kind)
        return found

    def pods(self) -> dict[str, Json]:
        """Each pod template as a pod, by its component."""
        owners = self.all("Deployment") + self.all("Job")
        owners += [cron["spec"]["jobTemplate"] for cron in self.all("CronJob")]
        pods = {}
        for pod in (owner["spec"]["template"] for owner in owners):
            name = pod["metadata"]["labels"]["app.kubernetes.io/component"]
            metadata = pod["metadata"] | {"name": name, "namespace": NAMESPACE}
            pods[name] = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": pod["spec"]}
        return pods

    def container(self, component: str, secrets: dict[str, dict[str, str]]) -> Container:
        pod = self.pods()[component]["spec"]
        [container] = pod["containers"]
        config_maps = {found["metadata"]["name"]: found["data"] for found in self.all("ConfigMap")}

        env: dict[str, str] = {}
        for source in container.get("envFrom", []):
            env |= secrets[source["secretRef"]["name"]]
        for variable in container["env"]:
            entry = variable.get("valueFrom", {}).get("secretKeyRef")
            env[variable["name"]] = secrets[entry["name"]][entry["key"]] if entry else variable["value"]

        files: dict[str, dict[str, str]] = {}
        for volume in pod.get("volumes", []):
            files[volume["name"]] = {}
            if "configMap" in volume:
                files[volume["name"]] = config_maps[volume["configMap"]["name"]]
            if "secret" in volume:
                entries = secrets[volume["secret"]["secretName"]]
                chosen = {item["path"]: entries[item["key"]] for item in volume["secret"].get("items", [])}
                files[volume["name"]] = chosen or entries
        mounts = {mount["mountPath"]: files[mount["name"]] for mount in container.get("volumeMounts", [])}
        return Container(component, container["args"], env, mounts)


def render(folder: Path, values: Json, release: str = "toolgate") -> Release:
    documents = yaml.safe_load_all(output(template(folder, values, release)))
    return Release([document for document in documents if document])

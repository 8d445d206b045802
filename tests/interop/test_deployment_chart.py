"""The Helm chart: what Kubernetes makes of it, what it refuses, and that its pods' commands work."""

import json
import re
import tomllib

import httpx2
import pytest
import yaml

from harness import setting
from harness.chart import CHART, NAMESPACE, render, template
from harness.cluster import start_cluster
from harness.container import REPOSITORY, Network, output, run
from harness.gateway import ADMIN_KEY, MASTER_KEY

ADMIN = {"Authorization": f"Bearer {ADMIN_KEY}"}
PEERS = [{"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": "proxies"}}}]
# Their definitions are not part of Kubernetes.
CUSTOM_KINDS = {"HTTPRoute", "ServiceMonitor"}

LEAST = {
    "image": {"repository": "toolgate"},
    "publicUrl": "https://tools.example.com",
    "masterKey": {"secret": "keys"},
    "adminKey": {"secret": "keys"},
    "database": {"url": {"secret": "serving"}},
}
SQLITE = LEAST | {
    "config": None,
    "replicas": 1,
    "database": {"type": "sqlite", "volume": {"storageClass": "fast"}},
}
OWNED = LEAST | {
    "database": {"url": {"secret": "serving"}, "ownerUrl": {"secret": "owner"}, "servingRole": "serving"},
    "config": {
        "audit": {"retention": "40d"},
        "results": {"quota": 268435456},
        "servers": [
            {
                "name": "billing",
                "rest": {"openapi": "billing.yaml", "base_url": "http://127.0.0.1:1"},
                "credential": {"bearer": {"env": "BILLING_TOKEN"}},
            }
        ],
    },
    "files": {"billing.yaml": (REPOSITORY / "examples/billing.yaml").read_text()},
    "envFrom": [{"secretRef": {"name": "backends"}}],
}
INGRESS = {"enabled": True, "className": "nginx", "tlsSecret": "tls", "annotations": {"a": "1"}}
EVERYTHING = OWNED | {
    "image": {"repository": "toolgate", "digest": f"sha256:{'0' * 64}", "pullSecrets": ["registry"]},
    "env": [{"name": "TOOLGATE_LOG", "value": "debug"}],
    "volumes": [{"name": "ca", "secret": {"secretName": "ca"}}],
    "volumeMounts": [{"name": "ca", "mountPath": "/etc/ca"}],
    "tls": {"secret": "tls"},
    "autoscaling": {"enabled": True},
    "disruptionBudget": {"maxUnavailable": "25%"},
    "service": {"type": "LoadBalancer", "port": 443, "annotations": {"a": "1"}},
    "ingress": INGRESS,
    "admin": {"url": "https://admin.example.com:8443", "ingress": INGRESS},
    "networkPolicy": {"clients": PEERS, "admin": PEERS, "metrics": PEERS, "egress": [{"to": PEERS}]},
    "serviceAccount": {"annotations": {"a": "1"}, "mountToken": True},
    "podSecurityContext": {"runAsUser": None, "runAsGroup": None, "fsGroup": None},
    "podAnnotations": {"a": "1"},
    "podLabels": {"a": "1"},
    "nodeSelector": {"a": "1"},
    "tolerations": [{"key": "a", "operator": "Exists"}],
    "priorityClassName": "system-cluster-critical",
}
ROUTE = {"enabled": True, "parentRefs": [{"name": "edge"}]}
ROUTED = LEAST | {
    "httpRoute": ROUTE,
    "admin": {"url": "https://admin.example.com", "httpRoute": ROUTE},
    "networkPolicy": {"admin": "any"},
    "serviceMonitor": {"enabled": True, "labels": {"release": "monitoring"}},
}
BARE = LEAST | {
    "adminKey": {},
    "config": {"admin_key": "disabled"},
    "admin": {"enabled": False},
    "networkPolicy": {"clients": [], "metrics": [], "egress": []},
}
VALUES = {"least": LEAST, "sqlite": SQLITE, "everything": EVERYTHING, "routed": ROUTED, "bare": BARE}


def documented():
    """The manual's examples. Each one after the first adds to the first."""
    page = (REPOSITORY / "docs/reference/deployment.md").read_text()
    first, *others = map(yaml.safe_load, re.findall(r"```yml\n(.*?)```", page, re.DOTALL))
    return {f"manual-{number}": first | more for number, more in enumerate([{}, *others])}


def secrets(**database_urls):
    return {
        "keys": {"master-key": MASTER_KEY, "admin-key": ADMIN_KEY},
        "backends": {"BILLING_TOKEN": "token"},
    } | {name: {"database-url": url} for name, url in database_urls.items()}


def selects(labels, found):
    return labels.items() <= found["metadata"]["labels"].items()


def probe(client, scheme, network, release):
    """As the kubelet does, with the pod's address as the Host."""
    [container] = release.pods()["gateway"]["spec"]["containers"]
    ports = {port["name"]: port["containerPort"] for port in container["ports"]}
    for name in ["startupProbe", "livenessProbe", "readinessProbe"]:
        get = container[name]["httpGet"]
        assert get["scheme"] == scheme
        url = f"{scheme}://{network.address(ports[get['port']])}{get['path']}"
        assert client.get(url, headers={"Host": "10.0.0.7:8080"}).status_code == 200


@pytest.mark.parametrize("values", [pytest.param(v, id=name) for name, v in (VALUES | documented()).items()])
def test_kubernetes_admits_objects_and_pods_and_the_gateway_accepts_the_file(kubernetes, tmp_path, values):
    release = render(tmp_path, values, release="a-release-with-the-longest-name-that-helm-will-accept")
    objects = [found for found in release.objects if found["kind"] not in CUSTOM_KINDS]
    objects += release.pods().values()
    assert output(kubernetes.admit(objects)).count("created (server dry run)") == len(objects)

    for name, text in release.one("ConfigMap")["data"].items():
        (tmp_path / name).write_text(text)
    output(run(setting("TOOLGATE_BIN"), "check", "--skip-secrets", folder=tmp_path))


def test_that_kubernetes_would_refuse_a_root_pod_or_an_unknown_field(kubernetes, tmp_path):
    pod = render(tmp_path, LEAST | {"podSecurityContext": {"runAsUser": 0}}).pods()["gateway"]
    assert 'violates PodSecurity "restricted' in kubernetes.admit([pod]).stderr
    pod = render(tmp_path, LEAST | {"podSecurityContext": {"runAs": 1}}).pods()["gateway"]
    assert "strict decoding error: unknown field" in kubernetes.admit([pod]).stderr


def test_helm_installs_and_a_changed_file_rolls_the_pods(kubernetes):
    def generation_after(values):
        upgrade = ["helm", "upgrade", "--install", "--no-hooks", "toolgate", CHART, "--values=-"]
        assert "port-forward service/toolgate-admin" in output(kubernetes.run(*upgrade, stdin=values))
        deployment = output(kubernetes.run("kubectl", "get", "deployment/toolgate", "--output=json"))
        return json.loads(deployment)["metadata"]["generation"]

    assert generation_after(OWNED) == 1
    assert generation_after(OWNED) == 1
    assert generation_after(OWNED | {"config": {}}) == 2
    assert generation_after(OWNED | {"config": {}, "files": {}}) == 3


def test_the_chart_is_of_this_version_and_passes_lint(tmp_path):
    version = tomllib.loads((REPOSITORY / "Cargo.toml").read_text())["workspace"]["package"]["version"]
    [container] = render(tmp_path, LEAST).pods()["gateway"]["spec"]["containers"]
    assert container["image"] == f"toolgate:{version}"
    output(run("helm", "lint", "--strict", CHART, "--values=-", folder=tmp_path, stdin=EVERYTHING))


@pytest.mark.parametrize(
    ("values", "refusal"),
    [
        (SQLITE | {"replicas": 2}, "SQLite serves one replica"),
        (SQLITE | {"autoscaling": {"enabled": True}}, "SQLite serves one replica"),
        (SQLITE | {"database": {"type": "sqlite", "url": {"secret": "s"}}}, "are for PostgreSQL"),
        (LEAST | {"image": {}}, "image.repository is required"),
        (LEAST | {"publicUrl": ""}, "publicUrl is required"),
        (LEAST | {"publicUrl": "https://example.com/tools?a=b"}, "/publicUrl"),
        (LEAST | {"masterKey": {}}, "masterKey.secret is required"),
        (LEAST | {"adminKey": {}}, "set adminKey.secret"),
        (LEAST | {"database": {}}, "database.url.secret is required"),
        (LEAST | {"database": {"url": {"secret": "s"}, "ownerUrl": {"secret": "o"}}}, "go together"),
        (LEAST | {"replicaCount": 3}, "replicaCount"),
        (LEAST | {"shutdown": {"timeoutSeconds": 0}}, "/shutdown/timeoutSeconds"),
        (LEAST | {"config": {"admin_key": "a" * 32}}, "/config/admin_key"),
        (LEAST | {"config": {"database_url": "postgres://db/x"}}, "see the value database.url"),
        (LEAST | {"files": {"toolgate.yaml": ""}}, "toolgate.yaml"),
        (EVERYTHING | {"resources": {"requests": None}}, "needs resources.requests.cpu"),
        (ROUTED | {"ingress": INGRESS}, "not both"),
        (ROUTED | {"httpRoute": {"enabled": True}}, "must name a Gateway"),
        (ROUTED | {"admin": {"httpRoute": ROUTE}}, "a host of its own"),
        (ROUTED | {"admin": {"httpRoute": ROUTE, "url": LEAST["publicUrl"]}}, "a host of its own"),
        (ROUTED | {"networkPolicy": {}}, "networkPolicy.admin must admit"),
        (ROUTED | {"networkPolicy": {"admin": "any", "metrics": []}}, "must admit Prometheus"),
    ],
    ids=lambda case: case if isinstance(case, str) else "",
)
def test_refusals(tmp_path, values, refusal):
    done = template(tmp_path, values)
    assert done.returncode == 1
    assert refusal in done.stderr


def test_a_path_is_routed_with_its_metadata_and_nothing_else(tmp_path):
    under = {"publicUrl": "https://apps.example.com/tools/"}
    routed, everything = render(tmp_path, ROUTED | under), render(tmp_path, EVERYTHING | under)

    metadata = [
        "/.well-known/oauth-authorization-server/tools",
        "/.well-known/oauth-protected-resource/tools",
    ]
    expected = {"apps.example.com": ["/tools", *metadata], "admin.example.com": ["/"]}
    assert expected == {
        route["spec"]["hostnames"][0]: [
            match["path"]["value"] for match in route["spec"]["rules"][0]["matches"]
        ]
        for route in routed.all("HTTPRoute")
    }
    rules = [rule for ingress in everything.all("Ingress") for rule in ingress["spec"]["rules"]]
    assert expected == {rule["host"]: [path["path"] for path in rule["http"]["paths"]] for rule in rules}
    kinds = {path["path"]: path["pathType"] for rule in rules for path in rule["http"]["paths"]}
    assert kinds == {"/": "Prefix", "/tools": "Prefix"} | dict.fromkeys(metadata, "ImplementationSpecific")


def test_routes_and_the_monitor_lead_to_the_right_ports(tmp_path):
    routed, everything = render(tmp_path, ROUTED), render(tmp_path, EVERYTHING)

    def target(release, name, number):
        [service] = [found for found in release.all("Service") if found["metadata"]["name"] == name]
        [port] = service["spec"]["ports"]
        assert port["port"] == number
        return port["targetPort"]

    expected = {"tools.example.com": "http", "admin.example.com": "admin"}
    assert expected == {
        route["spec"]["hostnames"][0]: target(routed, backend["name"], backend["port"])
        for route in routed.all("HTTPRoute")
        for backend in route["spec"]["rules"][0]["backendRefs"]
    }
    assert expected == {
        rule["host"]: target(everything, service["name"], service["port"]["number"])
        for ingress in everything.all("Ingress")
        for rule in ingress["spec"]["rules"]
        for service in [rule["http"]["paths"][0]["backend"]["service"]]
    }
    monitor = routed.one("ServiceMonitor")["spec"]
    [service] = [
        found for found in routed.all("Service") if selects(monitor["selector"]["matchLabels"], found)
    ]
    assert service["metadata"]["labels"][monitor["jobLabel"]] == "toolgate"
    assert service["spec"]["ports"][0]["name"] == monitor["endpoints"][0]["port"]


def test_traffic_goes_to_gateways_alone_and_by_default_not_to_the_admin_port(tmp_path):
    release = render(tmp_path, OWNED)
    selectors = [service["spec"]["selector"] for service in release.all("Service")]
    for labels in [*selectors, release.one("PodDisruptionBudget")["spec"]["selector"]["matchLabels"]]:
        assert [name for name, pod in release.pods().items() if selects(labels, pod)] == ["gateway"]
    assert [pod["spec"]["enableServiceLinks"] for pod in release.pods().values()] == [False] * 3
    open_ports = [{"ports": [{"port": 8080}]}, {"ports": [{"port": 9090}]}]
    assert release.one("NetworkPolicy")["spec"]["ingress"] == open_ports
    assert not render(tmp_path, BARE).one("NetworkPolicy")["spec"]["ingress"]


def test_the_grace_period_outlasts_the_shutdown(tmp_path):
    release = render(tmp_path, LEAST | {"shutdown": {"delaySeconds": 10, "timeoutSeconds": 300}})
    config = yaml.safe_load(release.one("ConfigMap")["data"]["toolgate.yaml"])
    assert config["shutdown"] == {"delay": "10s", "timeout": "300s"}
    assert release.pods()["gateway"]["spec"]["terminationGracePeriodSeconds"] > 10 + 300 + 15


def test_the_jobs_and_the_gateway_work_on_postgresql(tmp_path):
    release = render(tmp_path, OWNED | {"shutdown": {"delaySeconds": 1}})
    network = Network(tmp_path)
    with start_cluster(tmp_path) as cluster, httpx2.Client(headers=ADMIN, trust_env=False) as client:
        # Each is given only the URL that it should have.
        serving, owner = secrets(serving=cluster.url("serving")), secrets(owner=cluster.url("toolgate"))
        migration = release.container("migration", owner)
        assert not migration.mounts
        assert "`serving` may serve" in output(network.run(migration))
        with cluster.serve("serving", days_ago=60) as old:
            old.post("/v1/tools/s/touch", json={"name": "old"}).raise_for_status()

        def get(port, path, host):
            return client.get(f"http://{network.address(port)}{path}", headers={"Host": host})

        with network.start(release.container("gateway", serving), 8080) as gateway:
            probe(client, "HTTP", network, release)
            for host in ["tools.example.com", "toolgate", f"toolgate.{NAMESPACE}.svc.cluster.local"]:
                assert get(8080, "/v1/tools", host).status_code == 200
            assert get(8080, "/v1/tools", "other.example.com").status_code == 403
            assert get(8080, "/admin/v1/servers", "tools.example.com").status_code == 404
            for host in ["localhost:8081", f"toolgate-admin.{NAMESPACE}:8081"]:
                assert get(8081, "/admin/v1/servers/billing", host).status_code == 200
            assert "toolgate_ready" in get(9090, "/metrics", "10.0.0.7:9090").text

            assert len(get(8081, "/admin/v1/audit?kind=call", "localhost").json()["items"]) == 1
            assert "are removed" in output(network.run(release.container("retention", owner)))
            assert get(8081, "/admin/v1/audit?kind=call", "localhost").json()["items"] == []
        assert gateway.child.returncode == 0

    unset = network.run(release.container("gateway", secrets(serving="")))
    assert unset.returncode != 0
    assert "postgres://" in unset.stderr


def test_one_replica_on_sqlite_keeps_its_data_on_the_volume_and_serves_https(tmp_path, certificates):
    release = render(tmp_path, SQLITE | {"tls": {"secret": "tls"}, "shutdown": {"delaySeconds": 0}})
    pair = {"tls.crt": certificates.cert.read_text(), "tls.key": certificates.key.read_text()}
    container = release.container("gateway", secrets() | {"tls": pair})
    network = Network(tmp_path)
    with certificates.http_client(f"https://{network.address(8081)}", ADMIN) as admin:
        with network.start(container, 8080):
            probe(admin, "HTTPS", network, release)
            forwarded = {"Origin": "https://localhost:8081"}
            admin.put("/admin/v1/roles/kept", json={}, headers=forwarded).raise_for_status()
        with network.start(container, 8080):
            probe(admin, "HTTPS", network, release)
            assert admin.get("/admin/v1/roles/kept").status_code == 200

    pod = release.pods()["gateway"]["spec"]
    claim = {"claimName": release.one("PersistentVolumeClaim")["metadata"]["name"]}
    [volume] = [volume["name"] for volume in pod["volumes"] if volume.get("persistentVolumeClaim") == claim]
    [path] = [mount["mountPath"] for mount in pod["containers"][0]["volumeMounts"] if mount["name"] == volume]
    assert (tmp_path / f"gateway{path}/toolgate.db").exists()
    assert release.one("Deployment")["spec"]["strategy"] == {"type": "Recreate"}
    assert not release.all("PodDisruptionBudget")

"""An export is checked with nothing but docs/reference/evidence.md and another implementation of Ed25519."""

import datetime
import json
from hashlib import sha256
from uuid import UUID

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

from harness.cluster import call, start_cluster

INTENT = """id time kind action principal name email groups client source door server tool definition_hash
rule approvers arguments_bytes arguments_digest trace_id detail parent"""
ENDING = """intent outcome reason duration_us result_bytes result_digest result_copy_digest reason_digest
findings shadow"""
FINDING = ["guard", "kind", "place", "count", "action"]


def micros(time):
    return round(datetime.datetime.fromisoformat(time).timestamp() * 1e6)


def compact(value):
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False)


def digest(names, fields):
    values = [(name, fields.get(name)) for name in names.split()]
    pairs = [(name, one) for name, value in values for one in (value if isinstance(value, list) else [value])]
    return sha256(
        b"".join(f"{name}={one}".encode() + b"\xff" for name, one in pairs if one is not None)
    ).hexdigest()


def test_the_documented_format_is_the_real_one(tmp_path):
    with start_cluster(tmp_path) as cluster, cluster.serve("toolgate") as gateway:
        guard = {"patterns": ["é"], "action": "block", "mode": "shadow"}
        gateway.put("/admin/v1/guards/g", json=guard).raise_for_status()
        assert call(gateway, "é") == "ok"
        assert gateway.post("/v1/tools/s/touch", json={"name": 5}).is_client_error
        [key] = gateway.get("/admin/v1/audit/status").json()["keys"]
        first, *lines = map(json.loads, gateway.get("/admin/v1/audit/export").text.splitlines())

    def check_signature(signed, text):
        Ed25519PublicKey.from_public_bytes(bytes.fromhex(key)).verify(
            bytes.fromhex(signed["signature"]), text.encode()
        )

    check_signature(
        first["export"], f"toolgate export - - {first['export']['last']} {micros(first['export']['time'])}"
    )
    block = sha256(bytes(32))
    for line in lines:
        if signed := line.get("checkpoint"):
            assert signed["hash"] == block.hexdigest()
            check_signature(
                signed,
                "toolgate checkpoint {number} {sequence} {hash} ".format(**signed)
                + str(micros(signed["time"])),
            )
            block = sha256(block.digest())
            continue
        if line["arguments"]:
            salted = bytes.fromhex(line["arguments_salt"]) + compact(line["arguments"]).encode()
            assert line["arguments_digest"] == sha256(salted).hexdigest()
        fields = line | {"time": micros(line["time"]), "duration_us": round(line["duration_ms"] * 1000)}
        fields["detail"] = line["detail"] and compact(line["detail"])
        fields["findings"] = [finding[key] for finding in line.get("findings", []) for key in FINDING]
        if "reason_digest" in line:
            salted = bytes.fromhex(line["reason_salt"]) + fields.pop("reason").encode()
            assert line["reason_digest"] == sha256(salted).hexdigest()
        assert line["digest"] == digest(ENDING, fields | {"intent": digest(INTENT, fields)})
        block.update(UUID(line["id"]).bytes + bytes.fromhex(line["digest"]))
    assert {"server.create", "tools/call"} <= {line.get("action") for line in lines}
    assert all(any(field in line for line in lines) for field in ("reason_digest", "findings", "shadow"))
    assert lines[-1]["checkpoint"]["number"] == first["export"]["last"]

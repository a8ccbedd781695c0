"""TLS and SASL, against a broker that demands them."""

import pytest
import trustme
from confluent_kafka.admin import AclBinding
from cryptography.hazmat.primitives import serialization as forms

from stream_app.local.broker import Broker
from stream_app.local.child import free_port
from tests.support.cluster import Deployment, conversation

PASSWORD = "correct-horse-battery"
LISTENERS = ("SSL", "SASL_SSL", "SASL_PLAINTEXT")


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    folder = tmp_path_factory.mktemp("secured")
    authority = trustme.CA(key_type=trustme.KeyType.RSA)
    authority.cert_pem.write_to_path(folder / "ca.pem")
    for name in ("server", "client"):
        issued = authority.issue_cert("127.0.0.1")
        (folder / f"{name}.pem").write_bytes(pkcs8(issued) + issued.cert_chain_pems[0].bytes())
    ports = {name: free_port() for name in ("PLAINTEXT", "CONTROLLER", *LISTENERS)}
    plain = "org.apache.kafka.common.security.plain.PlainLoginModule"
    scram = "org.apache.kafka.common.security.scram.ScramLoginModule required;"
    overrides = {
        "listeners": ",".join(f"{name}://127.0.0.1:{port}" for name, port in ports.items()),
        "listener.security.protocol.map": ",".join(
            f"{name}:{name if name in LISTENERS else 'PLAINTEXT'}" for name in ports
        ),
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": folder / "server.pem",
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": folder / "ca.pem",
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
        "ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
    }
    for listener in ("sasl_ssl", "sasl_plaintext"):
        logins = {"plain": f'{plain} required user_warden="{PASSWORD}";'}
        for mechanism, login in {**logins, "scram-sha-256": scram, "scram-sha-512": scram}.items():
            overrides[f"listener.name.{listener}.{mechanism}.sasl.jaas.config"] = login
    users = [f"--add-scram=SCRAM-SHA-{n}=[name=warden,password={PASSWORD}]" for n in (256, 512)]
    with Broker(
        folder / "broker",
        ports["PLAINTEXT"],
        overrides,
        controller_port=ports["CONTROLLER"],
        format_options=users,
    ) as broker:
        yield broker, folder, ports


def pkcs8(issued):
    """Kafka reads no other form of key."""
    key = forms.load_pem_private_key(issued.private_key_pem.bytes(), None)
    return key.private_bytes(forms.Encoding.PEM, forms.PrivateFormat.PKCS8, forms.NoEncryption())


def grant(deployment, rights):
    acls = [
        AclBinding(kind, name, pattern, "User:*", "*", operation, "ALLOW")
        for kind, name, pattern, operations in rights
        for operation in operations
    ]
    for created in deployment.admin.create_acls(acls).values():
        created.result()


def documented_rights(prefix):
    """As docs/kafka.md lists them."""
    return [
        ("TOPIC", f"{prefix}.", "PREFIXED", ["READ", "WRITE", "DESCRIBE_CONFIGS", "CREATE"]),
        ("GROUP", prefix, "LITERAL", ["READ"]),
        ("GROUP", f"{prefix}.ledger", "LITERAL", ["READ"]),
        ("TRANSACTIONAL_ID", f"{prefix}.", "PREFIXED", ["WRITE"]),
    ]


def start(secured, deployment, listener, mechanism, *, password=PASSWORD, trust=True, rights=4):
    grant(deployment, documented_rights(deployment.prefix)[:rights])
    _, folder, ports = secured
    options = ["--brokers", f"127.0.0.1:{ports[listener]}"]
    if "SSL" in listener:
        options += ["--tls-ca", folder / "ca.pem"] if trust else ["--tls"]
    if mechanism is None:
        return deployment.start_worker(*options, "--tls-cert", folder / "client.pem", wait=False)
    options += ["--sasl-mechanism", mechanism, "--sasl-username", "warden"]
    return deployment.start_worker(
        *options, env={"MATCHWARDEN_SASL_PASSWORD": password}, wait=False
    )


@pytest.mark.parametrize(
    ("listener", "mechanism"),
    [
        ("SSL", None),
        ("SASL_SSL", "PLAIN"),
        ("SASL_SSL", "SCRAM-SHA-512"),
        ("SASL_PLAINTEXT", "SCRAM-SHA-256"),
    ],
)
def test_a_worker_serves_through(secured, tmp_path, listener, mechanism):
    with Deployment(secured[0].address, tmp_path) as deployment:
        worker = start(secured, deployment, listener, mechanism).wait_ready()
        events = conversation(30)
        deployment.publish(events)
        deployment.assert_exact(events, worker)
        assert PASSWORD not in worker.child.output()


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ({"password": "wrong-horse"}, "Authentication failed"),
        ({"trust": False}, "certificate"),
        ({"rights": 3}, "will not serve the transactional id"),
    ],
)
def test_a_refused_connection_names_its_cause_and_no_secret(secured, tmp_path, mistake, cause):
    with Deployment(secured[0].address, tmp_path) as deployment:
        worker = start(secured, deployment, "SASL_SSL", "PLAIN", **mistake)
        assert worker.exit_status() == 1
        assert cause in worker.child.output()
        assert "-horse" not in worker.child.output()

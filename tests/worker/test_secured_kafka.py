"""TLS and SASL, against a broker that demands them."""

import json
import threading
import time
from base64 import b64encode, urlsafe_b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import trustme
from confluent_kafka.admin import AclBinding
from cryptography.hazmat.primitives import serialization as forms

from stream_app.contract.errors import UserError
from stream_app.kafka.settings import KafkaSettings
from stream_app.kafka.topics import admin_client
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
    bearer = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule"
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
        "sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
    }
    for listener in ("sasl_ssl", "sasl_plaintext"):
        logins = {
            "plain": f'{plain} required user_warden="{PASSWORD}";',
            # With this login the broker takes unsigned tokens, and still checks their claims.
            "oauthbearer": f'{bearer} required unsecuredLoginStringClaim_sub="broker";',
        }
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
    """As docs/reference/kafka.md lists them."""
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


def unsigned_token():
    now = int(time.time())
    parts = [{"alg": "none"}, {"sub": "warden", "iat": now - 5, "exp": now + 600}]
    return "".join(
        urlsafe_b64encode(json.dumps(p).encode()).decode().strip("=") + "." for p in parts
    )


@pytest.fixture
def token_endpoint():
    forms = []

    class Endpoint(BaseHTTPRequestHandler):
        def do_POST(self):
            forms.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
            login = b64encode(f"warden:{PASSWORD}".encode()).decode()
            self.send_response(200 if self.headers["Authorization"] == f"Basic {login}" else 401)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(
                json.dumps({"access_token": unsigned_token(), "expires_in": 600}).encode()
            )

    with ThreadingHTTPServer(("127.0.0.1", 0), Endpoint) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/token", forms
        server.shutdown()


def test_a_worker_logs_in_with_client_credentials(secured, token_endpoint, tmp_path):
    url, forms = token_endpoint
    options = ("--sasl-token-url", url, "--sasl-scope", "kafka", "--compression", "gzip")
    with Deployment(secured[0].address, tmp_path, *options) as deployment:
        refused = start(secured, deployment, "SASL_SSL", "OAUTHBEARER", password="wrong-horse")
        assert refused.exit_status() == 1
        assert "gave no token: 401" in refused.child.output()
        assert "-horse" not in refused.child.output()

        worker = start(secured, deployment, "SASL_SSL", "OAUTHBEARER").wait_ready()
        events = conversation(30)
        deployment.publish(events)
        deployment.assert_exact(events, worker)
    assert set(forms) == {"grant_type=client_credentials&scope=kafka"}


async def test_a_function_can_give_the_token(secured, tmp_path, monkeypatch):
    (tmp_path / "signer.py").write_text(
        f"def good(): return {unsigned_token()!r}\ndef bad(): 1 / 0"
    )
    monkeypatch.syspath_prepend(tmp_path)

    async def connect(function):
        address = f"127.0.0.1:{secured[2]['SASL_PLAINTEXT']}"
        kafka = KafkaSettings(address, sasl_mechanism="OAUTHBEARER", sasl_token_function=function)
        async with admin_client(kafka) as admin:
            return (await admin.describe_cluster())["brokers"]

    assert await connect("signer:good")
    for function, cause in (("signer:bad", "ZeroDivisionError"), ("signer:absent", "no attribute")):
        with pytest.raises(UserError, match=cause):
            await connect(function)

"""The certificate authority that lets the proxy read a command's HTTPS requests. Only commands trust it."""

import os
import ssl
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, load_pem_private_key
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from agentproc.shared.disk import replace_file

_NAME = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "clawherd key proxy")])
_SERVER_NAME = x509.Name([x509.NameAttribute(NameOID.ORGANIZATION_NAME, "clawherd")])
_LIFETIME = timedelta(days=3650)
_SIGNS_CERTIFICATES = x509.KeyUsage(False, False, False, False, False, True, True, False, False)


class Authority:
    """Only its key is stored. A certificate made from that again vouches for the same servers as the last did."""

    def __init__(self, folder: Path) -> None:
        self._key = _load_or_make_key(folder / "authority.v1.pem")
        own = (
            _draft(_NAME, self._key)
            .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
            .add_extension(_SIGNS_CERTIFICATES, critical=True)
        )
        self.certificate = self._sign(own).decode()
        self.server_context = lru_cache(maxsize=64)(self._server_context)

    def _server_context(self, host: str) -> ssl.SSLContext:
        key = ec.generate_private_key(ec.SECP256R1())
        signer = x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())
        server = (
            _draft(_SERVER_NAME, key)
            .add_extension(x509.SubjectAlternativeName([_subject(host)]), critical=False)
            .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
            .add_extension(signer, critical=False)
        )
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.set_alpn_protocols(["http/1.1"])
        with open(os.memfd_create("certificate"), "wb", buffering=0) as file:  # `ssl` reads a key only from a file.
            file.write(_encode(key) + self._sign(server))
            context.load_cert_chain(f"/proc/self/fd/{file.fileno()}")
        return context

    def _sign(self, draft: x509.CertificateBuilder) -> bytes:
        return draft.sign(self._key, hashes.SHA256()).public_bytes(Encoding.PEM)


def _draft(name: x509.Name, key: ec.EllipticCurvePrivateKey) -> x509.CertificateBuilder:
    now = datetime.now(UTC)
    draft = x509.CertificateBuilder(
        _NAME, name, key.public_key(), x509.random_serial_number(), now - timedelta(days=1), now + _LIFETIME
    )
    return draft.add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)


def _subject(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ip_address(host))
    except ValueError:
        return x509.DNSName(host)


def _load_or_make_key(path: Path) -> ec.EllipticCurvePrivateKey:
    try:
        if isinstance(stored := load_pem_private_key(path.read_bytes(), None), ec.EllipticCurvePrivateKey):
            return stored
    except (FileNotFoundError, ValueError):
        pass  # Nothing outside a running gateway depends on it.
    key = ec.generate_private_key(ec.SECP256R1())
    path.parent.mkdir(mode=0o700, exist_ok=True)
    replace_file(path, _encode(key))
    return key


def _encode(key: ec.EllipticCurvePrivateKey) -> bytes:
    return key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())

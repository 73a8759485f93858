"""A private certificate authority, so that the example needs nobody else's."""

import ipaddress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

PEM = serialization.Encoding.PEM


class Authority:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._key = ec.generate_private_key(ec.SECP256R1())
        self._name = x509.Name.from_rfc4514_string("CN=Example authority")
        usage = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
        root = self._sign(self._name, self._key, 365, x509.BasicConstraints(True, None), usage)
        self.file = folder / "authority.pem"
        self.file.write_bytes(root.public_bytes(PEM))

    def issue(self, file: str, days_left: int, name: str = "127.0.0.1") -> Path:
        """One file with the key and the certificate."""
        key = ec.generate_private_key(ec.SECP256R1())
        named = x509.IPAddress(ipaddress.ip_address(name)) if name[0].isdigit() else x509.DNSName(name)
        subject = x509.Name.from_rfc4514_string(f"CN={name}")
        certificate = self._sign(subject, key, days_left, x509.SubjectAlternativeName([named]))
        secret = key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        path = self._folder / file
        path.write_bytes(secret + certificate.public_bytes(PEM))
        return path

    def _sign(self, subject, key, days_left, *extensions) -> x509.Certificate:
        now = datetime.now(UTC)
        builder = x509.CertificateBuilder(
            self._name,
            subject,
            key.public_key(),
            x509.random_serial_number(),
            now - timedelta(days=400),
            now + timedelta(days=days_left),
        )
        identifiers = (
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()),
        )
        for extension in (*extensions, *identifiers):
            builder = builder.add_extension(extension, critical=isinstance(extension, x509.BasicConstraints))
        return builder.sign(self._key, hashes.SHA256())
